// Whether the reference suits the tissue, and where it does not.
const describeGenes = ({genes, gene_count: count}) => genes.join(', ') + (count > genes.length ? ` and ${whole(count - genes.length)} more` : '');
const describeUnknown = ({name, genes, share_of_cells: share}) => `The type ${name} was learned from the tissue, and is ${percent(share)} of its cells. Its top genes are ${genes.join(', ')}.`;

/** Draws each region's spots in its colour, over the other spots of the first few slices that hold any. */
function mapRegions(box, tissue, fit) {
  const places = decode(fit.places, Float32Array);
  const regionOf = new Map(fit.regionSpots.flatMap((spots, n) => spots.map((i) => [i, n])));
  const placed = range(places.length / 3).filter((i) => Number.isFinite(places[3 * i + 1] + places[3 * i + 2]));
  const panels = tissue.slices.map((source) => ({source, own: placed.filter((i) => fit.slices[places[3 * i]] === source.name)}))
                     .filter(({source, own}) => source.channels && own.some((i) => regionOf.has(i))).slice(0, 3);
  if (!panels.length) return;
  new Figure(box, 'unexplained-regions', 1116, 340, (pen) => {
    panels.forEach(({source, own}, n) => {
      const slice = new Slice(source, tissue.types);
      const {scale, place} = slice.frame({x: 310 * n + 10, y: 28, width: 290, height: 302});
      const radius = Math.min(9, Math.max(1, 0.52 * scale * slice.pitch * Math.sqrt(Math.max(1, slice.spots / own.length))));
      for (const i of own.sort((one, other) => regionOf.has(one) - regionOf.has(other))) {
        pen.disc(...place(places[3 * i + 1], places[3 * i + 2]), radius, regionOf.has(i) ? typeColour(regionOf.get(i)) : faint);
      }
      pen.text(clip(slice.name, 34), 310 * n + 155, 12, {weight: 'bold', align: 'center', size: 13});
    });
    legend(pen, 310 * panels.length + 20, 20, 300, fit.regionSpots.map((_, n) => `Region ${n + 1}`));
    return () => '';
  });
}

function showReferenceFit(tissue, fit) {
  const {agreement, unexplained_regions: regions} = fit.reference_fit_details;
  const box = fit.reference_fit === 'poor' ?
      section('reference', 'The reference fits poorly', `Do not rely on these fractions. The reference's types do not predict how the spots differ, anywhere in the tissue: their agreement is ${agreement.toFixed(2)}, out of 1. ${regions.length && !fit.unknown_types?.length ? 'It may lack a main type, or not suit the tissue at all.' : 'It may be of another organ, or the tissue may be nearly uniform.'}`) :
      section('reference', 'The reference fits only partly', 'The tissue has cells that no type of the reference explains. If their genes mark a type or a state, add its cells to the reference.');
  const list = element(box, 'ul');
  const add = (textContent) => element(list, 'li', {className: 'doubt', textContent});
  const where = (region) => tissue.slices.length > 1 ? `, most of them in ${region.main_slice},` : '';
  for (const unknown of fit.unknown_types ?? []) add(describeUnknown(unknown));
  regions.forEach((region, n) => add(`Region ${n + 1} is ${percent(region.share_of_spots)} of the spots${where(region)} and is read as ${region.read_as}. ${percent(region.share_of_counts)} of its counts are unexplained: ${describeGenes(region)}.`));
  if (regions.length) element(box, 'p', {textContent: `If a region holds a type of its own, --unknown-types ${(fit.unknown_types?.length ?? 0) + 1} gives it a column.`});
  mapRegions(box, tissue, fit);
}

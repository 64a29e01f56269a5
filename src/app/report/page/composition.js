// What the slices and the niches are made of, and which types lie together.
const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** A bar for each of `bars`, which has a name, its spots, and its share of each of `kinds`. */
function stackedBars(box, id, bars, kinds) {
  const step = Math.max(4, Math.min(38, 900 / bars.length));
  const lines = Math.min(20, Math.ceil(kinds.length / 4));
  const top = step * bars.length + 28;
  new Figure(box, id, 1116, top + 19 * lines, (pen) => {
    const place = (share) => 170 + 920 * share;
    bars.forEach((bar, s) => {
      if (s % Math.ceil(12 / step) === 0) pen.text(clip(bar.name, 24), 162, step * (s + 0.45), {align: 'end'});
      let done = 0;
      bar.composition.forEach((share, k) => pen.rect(place((done += share) - share), step * s, 920 * share, 0.86 * step, typeColour(k)));
    });
    for (const share of [0, 0.25, 0.5, 0.75, 1]) pen.text(`${100 * share}%`, place(share), step * bars.length + 10, {align: 'center', size: 11});
    for (const column of range(4)) {
      const names = kinds.slice(column * lines, column < 3 ? (column + 1) * lines : undefined);
      legend(pen, 170 + 230 * column, top, 19 * lines, names, (k) => typeColour(column * lines + k));
    }
    return (x, y) => {
      const bar = bars[Math.floor(y / step)];
      let done = 0;
      const k = x < place(0) || !bar ? -1 : bar.composition.findIndex((share) => place(done += share) > x);
      return k < 0 ? '' : `${bar.name}: ${whole(bar.spots)} spots\n${percent(bar.composition[k])}  ${kinds[k]}`;
    };
  });
}

function showComposition({types, slices}) {
  stackedBars(section('composition', 'Composition', 'The mean fractions of each slice\'s spots.'), 'composition-by-slice', slices, types);
}

/** After the type that it has most of beyond the tissue's share. */
function nameNiche({name, cells}) {
  const {niches, types} = data.tissue;
  const overall = types.map((_, k) => total(niches.map((niche) => niche.cells[k])));
  const [own, all] = [total(cells), total(overall)];
  const excess = cells.map((count, k) => count / own - overall[k] / all);
  return own && name !== 'none' ? `${name}: ${types[excess.indexOf(Math.max(...excess))]}` : name;
}

function showNiches({types, slices, niches}) {
  const box = section('niches', 'Niches', 'Kinds of neighbourhood, found in all slices together, each named after the type that it has most of beyond the whole tissue\'s share. The map above shows them under "Niche".');
  const bar = (name, counts) => ({name, spots: total(counts), composition: counts.map((count) => count / (total(counts) || 1))});
  stackedBars(box, 'composition-by-niche', niches.filter((niche) => total(niche.spots)).map((niche) => bar(nameNiche(niche), niche.cells)), types);
  if (slices.length > 1) stackedBars(box, 'niches-by-slice', slices.map(({name}, s) => bar(name, niches.map((niche) => niche.spots[s]))), niches.map(nameNiche));
}

function showColocation({types}, encoded) {
  const values = decode(encoded, Float32Array);
  const box = section('together', 'Which types lie together', 'How much more of one type lies beside another than if each slice\'s spots were shuffled. This describes the tissue, and is no test.');
  const side = Math.min(34, 700 / types.length);
  const [margin, size, reach] = [200, side * types.length, 2];
  new Figure(box, 'colocation', 1116, size + margin, (pen) => {
    types.forEach((name, a) => {
      const style = {align: 'end', size: Math.min(12, side)};
      pen.text(clip(name, 30), margin - 6, side * (a + 0.5), style);
      pen.text(clip(name, 30), margin + side * (a + 0.5), size + 6, {...style, turned: true});
      types.forEach((_, b) => pen.rect(margin + side * b, side * a, side - 1, side - 1, diverging(0.5 + values[a * types.length + b] / (2 * reach))));
    });
    colourBar(pen, margin + size + 30, 10, 170, diverging, 'a quarter', 'four times');
    return (x, y) => {
      const [a, b] = [y, x - margin].map((at) => Math.floor(at / side));
      return types[a] === undefined || types[b] === undefined ? '' : `${types[a]} and ${types[b]}\n${brief(2 ** values[a * types.length + b])} times chance`;
    };
  });
}

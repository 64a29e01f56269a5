// DSection's chains and tests.
function drawVolcano(pen, list, unit) {
  const values = decode(list.values, Float32Array);
  const [estimates, logP, logQ] = [0, 1, 2].map((part) => range(list.genes.length).map((i) => values[3 * i + part]));
  const reach = 1.08 * extent(estimates.map(Math.abs))[1];
  const place = axes(pen, {x: 0, y: 0, width: 470, height: 400}, `${whole(list.calls)} of ${whole(list.tested)} genes have q < 0.05`, [unit, -reach, reach], ['−log10 p', 0, 1.06 * extent(logP)[1]]);
  if (!list.tested) return null;
  const points = estimates.map((estimate, i) => place(estimate, logP[i]));
  const colourOf = (i) => logQ[i] > -Math.log10(0.05) ? palette[estimates[i] > 0 ? 5 : 0] : '#b4bcc6';
  for (const i of range(points.length).reverse()) pen.disc(...points[i], 2.3, colourOf(i));
  const labelled = [];
  points.slice(0, Math.min(10, list.calls)).forEach(([x, y], i) => {
    if (labelled.some(([lx, ly]) => Math.abs(lx - x) < 62 && Math.abs(ly - y) < 11)) return;
    labelled.push([x, y]);
    pen.text(clip(list.genes[i], 12), x + (x > 390 ? -5 : 5), y, {size: 10, align: x > 390 ? 'end' : 'start'});
  });
  return nearestText(points, (i) => `${list.genes[i]}\n${unit} ${brief(estimates[i])}\np ${brief(10 ** -logP[i])}, q ${brief(10 ** -logQ[i])}`);
}

function drawHistogram(pen, {histogram, tested}) {
  const place = axes(pen, {x: 0, y: 0, width: 320, height: 400}, 'p-values', ['p', 0, 1], ['Genes', 0, 1.05 * Math.max(1, ...histogram)]);
  histogram.forEach((count, n) => {
    const [[left, top], [right, bottom]] = [place(n / 20, count), place((n + 1) / 20, 0)];
    pen.rect(left + 1, top, right - left - 1, bottom - top, palette[4]);
  });
  pen.line([place(0, tested / 20), place(1, tested / 20)], ink);
}

function showTests({tests, unit}) {
  const box = section('tests', 'Changes in expression', 'A sound histogram is flat, but for a peak at zero. Where genes are many, the volcano plot shows the strongest and a sample of the rest.');
  const controls = row(box, 'controls');
  const contrasts = [...new Set(tests.map((list) => list.contrast))];
  const contrast = picker(controls, 'contrast', 'Contrast', contrasts);
  const type = picker(controls, 'test-type', 'Type', []);
  const method = element(controls, 'span', {className: 'caption'});
  const lists = () => tests.filter((list) => list.contrast === contrasts[contrast.selectedIndex]);
  const picked = () => lists()[type.selectedIndex];
  setOptions(type, lists().map((list) => list.type));
  const panels = row(box);
  const figures = [
    new Figure(panels, 'volcano', 470, 400, (pen) => drawVolcano(pen, picked(), unit)),
    new Figure(panels, 'p-values', 320, 400, (pen) => drawHistogram(pen, picked())),
  ];
  const top = element(panels, 'table', {id: 'top-genes'});
  const overview = element(box, 'table', {className: 'words'});
  type.onchange = contrast.onchange = () => {
    setOptions(type, lists().map((list) => list.type));
    const values = decode(picked().values, Float32Array);
    const chance = (log) => Number.isNaN(log) ? '' : brief(10 ** -log);
    method.textContent = `Method: ${picked().method}`;
    fillTable(top, ['Gene', 'Estimate', 'q'], picked().genes.slice(0, 15).map((gene, i) => [clip(gene, 16), brief(values[3 * i]), chance(values[3 * i + 2])]));
    fillTable(overview, ['Type', 'Tested', 'q < 0.05', 'Top genes among those'],
              lists().map((list) => [list.type, whole(list.tested), whole(list.calls), list.genes.slice(0, Math.min(10, list.calls)).join(', ')]));
    for (const figure of figures) figure.redraw();
  };
  type.onchange();
}

function drawAbundance(pen, types, {conditions, replicates}, step) {
  const highest = extent(replicates.flatMap((replicate) => replicate.fractions))[1];
  const place = (share) => 170 + 680 * share / highest;
  const bottom = step * types.length;
  for (const share of ticks(0, highest)) {
    pen.line([[place(share), 0], [place(share), bottom]], faint);
    pen.text(percent(share), place(share), bottom + 12, {align: 'center', size: 11});
  }
  types.forEach((type, k) => pen.text(clip(type, 24), 160, step * (k + 0.5), {align: 'end'}));
  const marks = replicates.flatMap((replicate) => range(types.length).map((k) => ({...replicate, k})));
  const points = marks.map(({fractions, condition, k}) => [place(fractions[k]), step * (k + 0.2 + 0.6 * (condition + 0.5) / conditions.length)]);
  points.forEach((point, i) => pen.disc(...point, 3.5, typeColour(marks[i].condition)));
  legend(pen, 900, 10, bottom, conditions);
  return nearestText(points, (i) => `${marks[i].name}, ${conditions[marks[i].condition]}\n${percent(marks[i].fractions[marks[i].k])}  ${types[marks[i].k]}`);
}

function showAbundance({types, unit, abundance}) {
  const box = section('abundance', 'Changes in abundance', 'Each dot is a replicate. Fractions sum to 1, so one type\'s rise is the others\' fall.');
  const step = 32;
  new Figure(box, 'abundance-by-replicate', 1116, step * types.length + 24, (pen) => drawAbundance(pen, types, abundance, step));
  const contrasts = [...new Set(abundance.tests.map((test) => test.contrast))];
  const select = picker(row(box, 'controls'), 'abundance-contrast', 'Contrast', contrasts);
  const table = element(box, 'table', {id: 'abundance-tests'});
  select.onchange = () => {
    const tests = abundance.tests.filter((test) => test.contrast === contrasts[select.selectedIndex]);
    fillTable(table, ['Type', 'From', 'To', unit, 'p', 'q'],
              tests.map(({type, values}) => [types[type], ...values.map((value, n) => value === null ? '' : (n < 2 ? percent : brief)(value))]));
  };
  select.onchange();
}

function showChains({types, fits}) {
  const box = section('chains', 'Chains', 'The trace is of the proportion with the highest R-hat. Its chains should overlap, and not drift.');
  const select = picker(row(box, 'controls'), 'chain-fit', 'Fit', fits.map((fit) => fit.name));
  const panels = row(box);
  const proportions = new Figure(panels, 'prior-and-posterior', 600, 380, (pen) => {
    const [prior, posterior] = ['prior', 'posterior'].map((key) => Array.from(decode(fits[select.selectedIndex][key]), (level) => level / topLevel));
    const place = axes(pen, {x: 0, y: 0, width: 390, height: 380}, 'Proportions', ['Prior', 0, 1], ['Posterior', 0, 1]);
    pen.line([place(0, 0), place(1, 1)], faint, 2);
    const points = prior.map((share, e) => place(share, posterior[e]));
    points.forEach((point, e) => pen.disc(...point, points.length > 300 ? 2.2 : 3.5, typeColour(e % types.length)));
    legend(pen, 396, 30, 340, types);
    return nearestText(points, (e) => `${types[e % types.length]}\n${percent(prior[e])} → ${percent(posterior[e])}`);
  });
  const trace = new Figure(panels, 'trace', 490, 380, (pen) => {
    const fit = fits[select.selectedIndex];
    const draws = Array.from(decode(fit.trace, Float32Array));
    const length = draws.length / fit.chains;
    const title = `${clip(types[fit.worst % types.length], 24)}: R-hat ${fit.r_hat.toFixed(3)}`;
    const place = axes(pen, {x: 0, y: 0, width: 490, height: 380}, title, ['Draw', 0, fit.draws], ['Proportion', ...extent(draws)]);
    for (const chain of range(fit.chains)) pen.line(range(length).map((n) => place(n * fit.draws / length, draws[chain * length + n])), typeColour(chain), 1.2);
  });
  select.onchange = () => [proportions, trace].forEach((figure) => figure.redraw());
  fillTable(element(box, 'table'), ['Fit', 'Burn-in', 'Draws', 'R-hat', 'ESS', 'Converged'],
            fits.map((fit) => [fit.name, whole(fit.burn_in), whole(fit.draws), fit.r_hat.toFixed(3), whole(fit.ess), fit.converged ? 'yes' : 'NO']));
}

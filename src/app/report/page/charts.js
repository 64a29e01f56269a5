// Axes, legends and other parts that figures share.
function ticks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * [1, 2, 5, 10].find((times) => (high - low) / (power * times) <= 6);
  return range(Math.floor(high / step + 1e-9) - Math.ceil(low / step) + 1).map((i) => (Math.ceil(low / step) + i) * step);
}

/** Draws a titled frame in `box`, and returns the function from data to the page. */
function axes(pen, box, title, [xName, ...xs], [yName, ...ys]) {
  const widen = ([low, high]) => high - low > 1e-9 * Math.abs(high) ? [low, high] : low <= high ? [low - 1, high + 1] : [0, 1];
  const [[x0, x1], [y0, y1]] = [widen(xs), widen(ys)];
  const [left, right, top, bottom] = [box.x + 62, box.x + box.width - 14, box.y + 32, box.y + box.height - 42];
  const place = (x, y) => [left + (x - x0) / (x1 - x0) * (right - left), bottom - (y - y0) / (y1 - y0) * (bottom - top)];
  const label = (value) => `${+value.toPrecision(6)}`;
  for (const y of ticks(y0, y1)) {
    pen.line([place(x0, y), place(x1, y)], '#edf0f4');
    pen.text(label(y), left - 6, place(x0, y)[1], {align: 'end', size: 11});
  }
  for (const x of ticks(x0, x1)) {
    pen.line([place(x, y0), [place(x, y0)[0], bottom + 4]], ink);
    pen.text(label(x), place(x, y0)[0], bottom + 13, {align: 'center', size: 11});
  }
  pen.line([[left, top], [left, bottom], [right, bottom]], ink);
  pen.text(title, left, box.y + 13, {weight: 'bold', size: 13});
  pen.text(xName, (left + right) / 2, bottom + 31, {align: 'center'});
  pen.text(yName, box.x + 9, (top + bottom) / 2, {align: 'center', turned: true});
  return place;
}

function legend(pen, x, y, height, names, colourOf = typeColour) {
  const shown = Math.min(names.length, Math.floor(height / 11));
  const step = Math.min(19, height / shown);
  range(shown).forEach((k) => {
    pen.disc(x + 6, y + step * (k + 0.5), Math.min(6, step / 2 - 1), colourOf(k));
    const name = k === shown - 1 && shown < names.length ? `and ${names.length - k} more` : clip(names[k], 30);
    pen.text(name, x + 17, y + step * (k + 0.5), {size: Math.min(12, step - 1)});
  });
}

function colourBar(pen, x, y, width, colours, low, high) {
  range(50).forEach((i) => pen.rect(x + width * i / 50, y, width / 50 + 0.6, 9, colours(i / 49)));
  pen.text(low, x, y + 19, {size: 11});
  pen.text(high, x + width, y + 19, {size: 11, align: 'end'});
}

/** For hovering: the text of the nearest of `points` within `reach`. */
function nearestText(points, textOf, reach = 10) {
  return (x, y) => {
    let best = -1;
    let least = reach;
    points.forEach(([px, py], i) => {
      const distance = Math.hypot(px - x, py - y);
      if (distance < least) [best, least] = [i, distance];
    });
    return best < 0 ? '' : textOf(best);
  };
}

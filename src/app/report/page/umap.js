// UMAP (McInnes, Healy and Melville, 2018) from each spot's nearest neighbours, with min_dist 0.1 and a fixed seed.
function fuzzyEdges(rows, distances, count) {
  const k = rows.length / count;
  const weights = new Map();
  for (let i = 0; i < count; ++i) {
    const gaps = range(k).map((n) => distances[i * k + n] - distances[i * k]);
    let [low, high] = [0, 100 * gaps[k - 1] + 1e-6];
    for (let step = 0; step < 24; ++step) {
      const middle = (low + high) / 2;
      const total = gaps.reduce((sum, gap) => sum + Math.exp(-gap / middle), 0);
      [low, high] = total > Math.log2(k + 1) ? [low, middle] : [middle, high];
    }
    gaps.forEach((gap, n) => {
      const key = Math.min(i, rows[i * k + n]) * count + Math.max(i, rows[i * k + n]);
      const [before, weight] = [weights.get(key) ?? 0, Math.exp(-gap / high)];
      weights.set(key, before + weight - before * weight);
    });
  }
  return [...weights].map(([key, weight]) => [Math.floor(key / count), key % count, weight]);
}

/** Yields the layout, as x and y of each spot in turn, every few epochs. */
function* umap(rows, distances, count) {
  const [a, b, epochs] = [1.577, 0.895, 200];
  let state = 1;
  const random = () => (state = state * 48271 % 2147483647) / 2147483647;
  const edges = fuzzyEdges(rows, distances, count);

  // Averaging noise over the neighbours leaves the graph's slowest modes, which is nearly a spectral start.
  let at = Float32Array.from(range(2 * count), random);
  for (let step = 0; step < 40; ++step) {
    const k = rows.length / count;
    at = at.map((own, e) => range(k).reduce((sum, n) => sum + at[2 * rows[(e >> 1) * k + n] + e % 2], own) / (k + 1));
  }
  for (const axis of [0, 1]) {
    const [low, high] = extent(at.filter((_, e) => e % 2 === axis));
    for (let e = axis; e < at.length; e += 2) at[e] = 10 * (at[e] - low) / (high - low + 1e-9) + 0.1 * random();
  }

  const move = (i, j, rate, attract) => {
    const dx = at[2 * i] - at[2 * j];
    const dy = at[2 * i + 1] - at[2 * j + 1];
    const square = dx * dx + dy * dy + 1e-3;
    const power = a * square ** b;
    const force = 2 * b * (attract ? -power : 1) / (square * (1 + power));
    const stepX = rate * Math.max(-4, Math.min(4, force * dx));
    const stepY = rate * Math.max(-4, Math.min(4, force * dy));
    at[2 * i] += stepX;
    at[2 * i + 1] += stepY;
    if (!attract) return;
    at[2 * j] -= stepX;
    at[2 * j + 1] -= stepY;
  };
  for (let epoch = 0; epoch < epochs; ++epoch) {
    for (const [i, j, weight] of edges) {
      if (random() > weight) continue;
      move(i, j, 1 - epoch / epochs, true);
      for (let n = 0; n < 5; ++n) move(epoch % 2 ? i : j, Math.floor(random() * count), 1 - epoch / epochs, false);
    }
    if (epoch % 10 === 9) yield at;
  }
}

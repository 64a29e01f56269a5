// The data, colours and page elements. Users' text only ever becomes text nodes.
const data = JSON.parse(document.getElementById('data').textContent);
const missing = 255;
const topLevel = 250;
const ink = '#1d2733';
const faint = '#d9dee5';

function decode(base64, Type = Uint8Array) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; ++i) bytes[i] = text.charCodeAt(i);
  return new Type(bytes.buffer);
}

const range = (length) => Array.from({length}, (_, i) => i);
const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
const whole = (number) => Math.round(number).toLocaleString('en');
const brief = (number) => number !== 0 && Math.abs(number) < 1e-3 ? number.toExponential(1) : `${+number.toPrecision(3)}`;
const clip = (text, length) => text.length > length ? text.slice(0, length - 1) + '…' : text;
const extent = (values) => values.reduce(([low, high], v) => [v < low ? v : low, v > high ? v : high], [Infinity, -Infinity]);

// Okabe and Ito's colours come first, then Paul Tol's; both sets suit colour-blind readers.
const palette = [
  '#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00', '#f0e442', '#332288', '#882255', '#999933',
  '#777777', '#ffaabb', '#225522', '#aa4499', '#99ddff', '#663300', '#bbcc33', '#111111', '#cc3311', '#eeddaa',
];
const typeColour = (k) => palette[k] ?? toHex([1, 2, 3].map((n) => 50 + (k * [0, 97, 57, 139][n]) % 170));
const toHex = (rgb) => '#' + rgb.map((v) => Math.round(v).toString(16).padStart(2, '0')).join('');
const toRgb = (hex) => [1, 3, 5].map((i) => parseInt(hex.slice(i, i + 2), 16));

/** Gives a function from 0..1 to a colour. */
function ramp(stops) {
  const colours = range(256).map((i) => {
    const place = Math.min(i / 255 * (stops.length - 1), stops.length - 1.001);
    const [from, to] = [0, 1].map((n) => toRgb(stops[Math.floor(place) + n]));
    return toHex(from.map((v, c) => v + (to[c] - v) * (place % 1)));
  });
  return (share) => colours[Math.max(0, Math.min(255, Math.round(255 * share) || 0))];
}
const rising = ramp(['#440154', '#414487', '#2a788e', '#22a884', '#7ad151', '#fde725']);
const diverging = ramp(['#2166ac', '#92c5de', '#eeeeee', '#f4a582', '#b2182b']);

function element(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function section(id, title, caption) {
  const box = element(document.querySelector('main'), 'section', {id});
  element(document.querySelector('nav'), 'a', {href: `#${id}`, textContent: title});
  element(box, 'h2', {textContent: title});
  element(box, 'p', {className: 'caption', textContent: caption});
  return box;
}

const row = (parent, kind = '') => element(parent, 'div', {className: `row ${kind}`});

function setOptions(select, names) {
  const before = select.selectedOptions[0]?.textContent;
  select.replaceChildren(...names.map((name) => new Option(name)));
  select.selectedIndex = Math.max(0, names.indexOf(before));
}

function picker(parent, id, label, names) {
  const select = element(element(parent, 'label', {textContent: `${label} `}), 'select', {id});
  setOptions(select, names);
  return select;
}

function fillTable(table, header, rows) {
  table.replaceChildren();
  [header, ...rows].forEach((cells, n) => {
    const line = table.insertRow();
    for (const textContent of cells) element(line, n ? 'td' : 'th', {textContent});
  });
}

// Reads the rate fields, and prices, orders and draws everything again when one is edited.

// The rows with a cost go dearest first. The others keep their places above and below them.
function rank(body) {
  const rows = [...body.rows].filter((row) => row.dataset.cost);
  const below = rows.at(-1).nextSibling;
  const costs = new Map(rows.map((row) => [row, seconds(row.dataset.cost)]));
  const ranked = rows.toSorted((a, b) => costs.get(b) - costs.get(a) || a.dataset.tie - b.dataset.tie);
  if (ranked.some((row, index) => row !== rows[index])) for (const row of ranked) body.insertBefore(row, below);
}

// Tiles keep their neighbours and change their size, so that the eye can follow them.
function resizeTreemap() {
  const cost = (tile) => seconds(tile.dataset.tile);
  const free = { x: 0, y: 0, width: 100, height: 100 };
  let left = sum(all("[data-tile]").map(cost));
  for (const strip of all("#treemap g")) {
    const [across, thickness, along, length] =
      "upright" in strip.dataset ? ["x", "width", "y", "height"] : ["y", "height", "x", "width"];
    const own = sum([...strip.children].map(cost));
    const box = { ...free, [thickness]: own && free[thickness] * (own / left) };
    for (const tile of strip.children) {
      box[length] = own && (free[length] * cost(tile)) / own;
      for (const side in box) tile.setAttribute(side, `${box[side].toFixed(3)}%`);
      box[along] += box[length];
    }
    free[across] += box[thickness];
    free[thickness] -= box[thickness];
    left -= own;
  }
}

function reprice() {
  unitSeconds = fields.map(charged);
  new Set(all("[data-cost]").map((row) => row.parentNode)).forEach(rank);
  resizeTreemap();
  all("[data-work]").forEach(writeFigure);
  for (const rate of all("[data-rate]")) rate.textContent = rateText(byId("rates").elements[rate.dataset.rate]);
  const edited = fields.some((field) => rates[field.name] !== Number(field.defaultValue));
  for (const note of all(".edited")) note.hidden = !edited;
  for (const note of all(".at-scan-rates")) note.hidden = edited;
}

// A decimal comma is as good as a point, except in "1,000", which people mean in both ways.
function readField(field) {
  const [text, { least, most }] = [field.value.trim(), field.dataset];
  if (/^[1-9]\d{0,2},\d{3}$/.test(text)) {
    return { problem: `write ${text.replace(",", "")} or ${text.replace(",", ".")}` };
  }
  const value = /^(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/.test(text) ? Number(text.replace(",", ".")) : NaN;
  return value >= least && value <= most ? { value } : { problem: `give a number from ${least} to ${commas(most)}` };
}

// A bad field falls back on its last finished edit, never on what it held a keystroke ago.
let finished = { ...rates };

function readRates(event) {
  const [problems, rounded] = [[], []];
  for (const field of fields) {
    const { value, problem } = readField(field);
    const label = field.labels[0].textContent;
    rates[field.name] = value ?? finished[field.name];
    field.ariaInvalid = Boolean(problem);
    if (problem) problems.push(`${label}: ${problem}. Until then, the page uses ${rateText(field)}.`);
    else if (Math.abs(charged(field) - field.dataset.unit * value) > 1e-6) {
      rounded.push(`${label}: ${value} is charged as ${rateText(field)}, since rates count in whole seconds.`);
    }
  }
  if (event?.type !== "input") finished = { ...rates };
  byId("rate-error").textContent = problems.join(" ");
  byId("rate-note").textContent = rounded.join(" ");
  if (event) reprice();
}

byId("rates").addEventListener("input", readRates);
byId("rates").addEventListener("change", readRates);
byId("rates").addEventListener("reset", (event) => setTimeout(readRates, 0, event)); // the fields change after it
readRates();

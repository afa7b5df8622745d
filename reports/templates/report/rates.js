// Prices every figure again when a rate is edited. It mirrors pricing.py, words.py and figures.py.
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const commas = (number) => String(number).replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));
const rateInputs = all("#rates input");
const readRates = () => Object.fromEntries(rateInputs.map((input) => [input.name, input.valueAsNumber]));
let rates = readRates();

// Python rounds an exact half to the even digit, and toFixed rounds it up.
function fixed(value, digits) {
  const tie = (value * 2 ** (digits + 1)) % 2 === 1;
  return (tie ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value).toFixed(digits);
}
const whole = (value) => Number(fixed(value, 0));

function seconds(work) {
  const [auto, manual, libraries] = work.split(",").map(Number);
  const sites = auto * whole(60 * rates.auto_minutes) + manual * whole(60 * rates.manual_minutes);
  return sites + whole(libraries * whole(3600 * rates.library_hours));
}

const hours = (s) => (s > 0 && s < 180 ? "<0.1 h" : `${commas(fixed(s / 60 / 60, 1))} h`);
const duration = (s) => (s < 3600 ? `${Number(fixed(s / 60, 1))} min` : hours(s));

function days(s) {
  const value = s / 60 / 60 / rates.hours_per_day;
  return value > 0 && value < 0.05 ? "<0.1" : commas(fixed(value, 1));
}

function span(ends, write) {
  const [low, high] = [write(Math.min(...ends)), write(Math.max(...ends))];
  return low === high ? low : `${low.split(" ")[0]} to ${high}`;
}

const forms = {
  time: (...ends) => span(ends, Math.max(...ends) < 3600 ? duration : hours),
  days: (...ends) => span(ends, days),
  ratio: (part, total) => (total ? fixed(part / total, 2) : "–"),
  change: (now, was) => (now === was ? "–" : (now > was ? "+" : "−") + duration(Math.abs(now - was))),
  share(part, total) {
    const value = (100 * part) / total;
    if (!total) return "–";
    return value > 0 && value < 1 ? "<1%" : value > 99 && value < 100 ? ">99%" : `${fixed(value, 0)}%`;
  },
};

function resizeBar(bar) {
  const [a, b, ...scale] = bar.dataset.bar.split(" ").map(seconds);
  const longest = Math.max(...scale) || 1;
  bar.style.setProperty("--low", `${(100 * Math.min(a, b)) / longest}%`);
  bar.style.setProperty("--high", `${(100 * Math.max(a, b)) / longest}%`);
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
  const wrong = rateInputs.find((input) => !input.validity.valid);
  byId("rate-error").textContent = wrong
    ? `${wrong.labels[0].textContent}: give a number from ${wrong.min} to ${commas(wrong.max)}. The last valid rates still apply.`
    : "";
  if (wrong) return;
  rates = readRates();
  for (const figure of all("[data-work]")) {
    figure.textContent = forms[figure.dataset.as](...figure.dataset.work.split(" ").map(seconds));
  }
  for (const rate of all("[data-rate]")) rate.textContent = rates[rate.dataset.rate];
  all("[data-bar]").forEach(resizeBar);
  resizeTreemap();
  const edited = rateInputs.some((input) => input.valueAsNumber !== Number(input.defaultValue));
  for (const note of all(".edited")) note.hidden = !edited;
}

byId("rates").addEventListener("input", reprice);
byId("rates").addEventListener("reset", () => setTimeout(reprice)); // the fields change after the event
for (const form of document.forms) form.addEventListener("submit", (event) => event.preventDefault());

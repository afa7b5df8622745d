// Prices and writes figures. It mirrors pricing.py and words.py.
// A figure's counts are in the order of these fields, which end with the hours in a person-day.
const fields = all("#rates input");
const rates = Object.fromEntries(fields.map((field) => [field.name, Number(field.defaultValue)]));

// Python rounds an exact half to the even digit, and toFixed rounds it up.
function fixed(value, digits) {
  const tie = (value * 2 ** (digits + 1)) % 2 === 1;
  return (tie ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value).toFixed(digits);
}
const whole = (value) => Number(fixed(value, 0));

const charged = (field) => whole(field.dataset.unit * rates[field.name]);
const counts = (work) => work.split(",").map(Number);
let unitSeconds = fields.map(charged);
const seconds = (work) => sum(counts(work).map((count, index) => count * unitSeconds[index]));

const hours = (s) => (s > 0 && s < 180 ? "<0.1 h" : `${commas(fixed(s / 60 / 60, 1))} h`);
const duration = (s) => (s < 3600 ? `${Number(fixed(s / 60, 1))} min` : hours(s));

function days(s) {
  const value = s / 60 / 60 / rates.hours_per_day;
  return value > 0 && value < 0.05 ? "<0.1" : commas(fixed(value, 1));
}

// A rate as it is charged, which is in whole seconds.
function rateText(field) {
  const [s, unit] = [charged(field), Number(field.dataset.unit)];
  if (!unit) return `${rates[field.name]} h`;
  if ((100 * s) % unit === 0) return `${s / unit} ${unit === 60 ? "min" : "h"}`;
  const parts = Object.entries({ h: Math.floor(s / 3600), min: Math.floor(s / 60) % 60, s: s % 60 });
  return parts.flatMap(([name, number]) => (number ? [number, name] : [])).join(" ");
}

const forms = {
  time: duration,
  days,
  change: (now, was) => (now === was ? "–" : (now > was ? "+" : "−") + duration(Math.abs(now - was))),
  share(part, total) {
    const value = (100 * part) / total;
    if (!total) return "–";
    return value > 0 && value < 1 ? "<1%" : value > 99 && value < 100 ? ">99%" : `${fixed(value, 0)}%`;
  },
};

function writeFigure(figure) {
  figure.textContent = forms[figure.dataset.as](...figure.dataset.work.split(" ").map(seconds));
  return figure;
}

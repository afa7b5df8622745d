// The sites, and their rows in the table.
const [FILE, LINE, COLUMN, MORE_LINES, FUNCTION, SNIPPET, FINDING, ITEM] = [0, 1, 2, 3, 4, 5, 6, 7];
const VERDICTS = { auto: "Automatic", manual: "Manual", review: "Review", ported: "Ported" };
const CURES = {
  whole: "`hipest fix` cures it.",
  hand: "`hipest fix` does the hand work, and leaves a renaming to the converter.",
  part: "`hipest fix` cures it in part, or only with `--unsafe-edits`.",
};
const data = JSON.parse(byId("site-data").textContent);
const { texts } = data;
const optional = new Set(data.optional.map((index) => texts[index]));

const findings = data.findings.map(([verdict, breaks, change, cure, ...said]) => {
  const [symbol, reason, fix, rule, library, suppressed, curedIn, component, bar, title] = said.map((at) => texts[at]);
  // The values of the "Show" filter that it belongs under.
  const kinds = [verdict, breaks, bar && "priced", curedIn && "later", suppressed && "suppressed"];
  const fate = bar && (["whole", "hand"].includes(cure) ? "cured" : "left");
  return { verdict, breaks, change, cure, fate, said, kinds, symbol, reason, fix, rule, library, suppressed, curedIn, component, bar, title };
});

const inComponent = (name, chosen) => ["", name, optional.has(name) ? "*optional" : "*required"].includes(chosen);
const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));

const placeOf = (site) => element("span", "path", texts[site[FILE]], element("span", "whole", `:${site[LINE]}`));

function siteRow(site) {
  const found = findings[site[FINDING]];
  const silent = found.breaks === "results";
  return element("tr", "",
    element("td", "lead",
      placeOf(site),
      element("small", "", texts[site[FUNCTION]]),
      optional.has(found.component) && element("small", "", `Optional: ${found.component}`)),
    element("td", "wide",
      site[SNIPPET] && element("pre", "", texts[site[SNIPPET]]),
      !found.reason.includes(found.symbol) && element("code", "", `${found.symbol}: `),
      ...prose(found.reason),
      found.fix && element("small", "", "Fix: ", ...prose(found.fix)),
      found.cure && element("small", "good", ...prose(CURES[found.cure])),
      found.curedIn && element("small", "good", `Needs no edit from ROCm ${found.curedIn}.`),
      found.suppressed && element("small", "", `Suppressed: ${found.suppressed}`)),
    element("td", "verdict",
      element("b", "", found.suppressed ? "Suppressed" : VERDICTS[found.verdict]),
      found.change && element("small", found.change === "new" ? "bad" : "good", found.change === "new" ? "New" : "Resolved"),
      found.breaks && element("small", silent ? "bad" : "", silent ? "Wrong results" : "Blocks the build"),
      element("small", "", found.rule)));
}

// The field of the rate that a rule's sites are charged at. Only a page with work to price has the fields.
const rateOf = (rule, verdict) => Math.max(...[`rules.${rule}`, `${verdict}_minutes`].map((name) => Object.keys(rates).indexOf(name)));
// The counts of a figure, from the rate of each charge.
const workOf = (charges) => fields.slice(0, -1).map((_, index) => sum(charges.map((rate) => rate === index))).join();

function chargesOf(sites) {
  const known = findings.map(({ bar, rule, verdict }) => (bar ? rateOf(rule, verdict) : -1));
  return sites.map((site) => known[site[FINDING]]);
}

// What the sites cost, as a figure that follows the rates.
function priceOf(sites) {
  if (!sites.some((site) => findings[site[FINDING]].bar)) return null;
  const figure = element("span", "");
  Object.assign(figure.dataset, { as: "time", work: workOf(chargesOf(sites)) });
  return writeFigure(figure);
}

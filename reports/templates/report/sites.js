// The site table. Only one page of rows is ever in the document, and scanned text only enters it as text.
const PAGE = 25;
const [FILE, LINE, FUNCTION, SNIPPET, FINDING, ITEM] = [0, 1, 2, 3, 4, 5];
const VERDICTS = { auto: "Automatic", manual: "Manual", review: "Review", ported: "Ported" };
const { texts, sites, findings: packed } = JSON.parse(byId("site-data").textContent);
const findings = packed.map(([verdict, breaks, ...said]) => {
  const [symbol, reason, fix, rule, library, suppressed, curedIn] = said.map((index) => texts[index]);
  return { verdict, breaks, said, symbol, reason, fix, rule, library, suppressed, curedIn };
});
const filters = byId("filters").elements;
let lowered, matching, page;
let chosen = null; // the work item or folder that a link picked

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}
const prose = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", "", part) : part));

function siteRow(site) {
  const found = findings[site[FINDING]];
  const silent = found.breaks === "results";
  return element("tr", "",
    element("td", "lead",
      element("span", "path", `${texts[site[FILE]]}:${site[LINE]}`),
      element("small", "", texts[site[FUNCTION]])),
    element("td", "wide",
      site[SNIPPET] && element("pre", "", texts[site[SNIPPET]]),
      !found.reason.includes(found.symbol) && element("code", "", `${found.symbol}: `),
      ...prose(found.reason),
      found.fix && element("small", "", "Fix: ", ...prose(found.fix)),
      found.curedIn && element("small", "good", `Needs no edit from ROCm ${found.curedIn}.`),
      found.suppressed && element("small", "", `Suppressed: ${found.suppressed}`)),
    element("td", "verdict",
      element("b", "", found.suppressed ? "Suppressed" : VERDICTS[found.verdict]),
      found.breaks && element("small", silent ? "bad" : "", silent ? "Wrong results" : "Blocks the build"),
      element("small", "", found.rule)));
}

function turnTo(number) {
  const pages = Math.max(1, Math.ceil(matching.length / PAGE));
  page = number;
  byId("site-table").tBodies[0].replaceChildren(...matching.slice(page * PAGE, (page + 1) * PAGE).map(siteRow));
  byId("page").textContent = `Page ${commas(page + 1)} of ${commas(pages)}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pages - 1;
}

// Each distinct text is searched once, however many sites share it.
function searchFor(word) {
  lowered ??= texts.map((text) => text.toLowerCase());
  const inText = lowered.map((text) => text.includes(word));
  const inFinding = findings.map((found) => found.said.some((index) => inText[index]));
  const [, file, line] = word.match(/^(.+):(\d+)$/) ?? [];
  return (site) =>
    inText[site[FILE]] || inText[site[FUNCTION]] || inText[site[SNIPPET]] || inFinding[site[FINDING]] ||
    (site[LINE] === Number(line) && lowered[site[FILE]].endsWith(file));
}

function filterSites() {
  const [show, library] = [filters.show.value, filters.library.value];
  const wanted = findings.map((found) =>
    ["", found.verdict, found.breaks, found.suppressed && "suppressed"].includes(show) &&
    ["", found.library].includes(library));
  const tests = filters.search.value.toLowerCase().split(/\s+/).filter(Boolean).map(searchFor);
  if (chosen) tests.push(chosen.test);
  matching = sites.filter((site) => wanted[site[FINDING]] && tests.every((test) => test(site)));
  const tally = (verdict) => sum(matching.map((site) => findings[site[FINDING]].verdict === verdict));
  const work = `${tally("auto")},${tally("manual")},0`;
  const time = element("span", "", duration(seconds(work)));
  Object.assign(time.dataset, { as: "time", work });
  const counted = `${commas(matching.length)} of ${commas(sites.length)} sites`;
  byId("matches").replaceChildren(counted, chosen ? `, in ${chosen.label}` : "", ": ", time);
  turnTo(0);
}

// "a/" is all under a folder, "a/*" the files directly in it, and anything else one file.
function inPath(path) {
  const folder = (file) => file.slice(0, file.lastIndexOf("/") + 1);
  const within = texts.map((file) => (path.endsWith("/") ? file.startsWith(path) : [file, `${folder(file)}*`].includes(path)));
  return (site) => within[site[FILE]];
}

function followLink(event) {
  const link = event.target.closest("a[href='#sites']");
  const { show, item, path } = link?.dataset ?? {};
  if (!(show || item || path)) return;
  filters.search.value = filters.library.value = "";
  filters.show.value = show ?? "";
  chosen = null;
  if (item) {
    const numbers = new Set(item.split(",").map(Number));
    const label = numbers.size > 1 ? `${numbers.size} work items` : `work item ${item}`;
    chosen = { label, test: (site) => numbers.has(site[ITEM]) };
  }
  if (path) chosen = { label: link.textContent, test: inPath(path) };
  filterSites();
}

document.addEventListener("click", followLink);
byId("filters").addEventListener("input", filterSites);
byId("filters").addEventListener("reset", () => {
  chosen = null;
  setTimeout(filterSites);
});
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    turnTo(page + step);
    byId("sites").scrollIntoView();
  });
}
filterSites();

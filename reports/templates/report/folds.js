// A long table shows its first rows (parts.css hides the others) until the reader asks for all.
function labelFold(table) {
  const [toggle, open] = [table.nextElementSibling, table.classList.contains("open")];
  const rows = [...(table.tBodies[0]?.rows ?? [])].filter((row) => !row.hidden).length;
  toggle.hidden = rows <= 10;
  toggle.ariaExpanded = open;
  toggle.textContent = open ? "Show the first 10" : `10 of ${commas(rows)} shown. Show all`;
}

function toggleFold(table) {
  const toggle = table.nextElementSibling;
  const before = toggle.getBoundingClientRect().top;
  const open = table.classList.toggle("open");
  labelFold(table);
  // The rows above the button are gone, so the page follows it.
  if (!open) scrollBy(0, toggle.getBoundingClientRect().top - before);
}

for (const table of all("table.folds")) {
  table.after(button("unfold", "", () => toggleFold(table)));
  labelFold(table);
}

// With a component chosen, each work item counts, prices and leads to that component's sites alone.
byId("item-filter")?.addEventListener("input", ({ target: { value } }) => {
  const table = byId("item-table");
  const chosen = data.sites.filter((site) => site[ITEM] && inComponent(findings[site[FINDING]].component, value));
  const sitesOf = data.items.map(() => []);
  for (const site of chosen) sitesOf[site[ITEM] - 1].push(site);
  const write = (row, ...charges) => all("[data-work]", row).forEach((figure, index) => {
    figure.dataset.work = workOf(charges[index]);
    writeFigure(figure);
  });
  const fixes = [];
  for (const row of table.tBodies[0].rows) {
    const sites = sitesOf[row.dataset.tie - 1];
    const once = sites.map((_, index) => (index ? rateOf("", "auto") : rateOf(row.dataset.rule, "manual")));
    row.hidden = !sites.length;
    if (row.hidden) continue;
    const view = new URLSearchParams({ item: row.dataset.tie, ...(value && { component: value }) });
    Object.assign(row.querySelector("td.n a"), { href: `#sites?${view}`, textContent: commas(sites.length) });
    row.querySelector(".first-place").replaceChildren(placeOf(sites[0]));
    const each = sites.map((site) => rateOf(findings[site[FINDING]].rule, "manual"));
    write(row, each, once);
    row.dataset.cost = workOf(each);
    fixes.push(once);
  }
  table.tFoot.querySelector("td.n").textContent = commas(chosen.length);
  write(table.tFoot, chargesOf(chosen), fixes.flat());
  rank(table.tBodies[0]);
  labelFold(table);
});

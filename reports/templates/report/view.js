// The site list shows the view that the address names, such as #sites?search=shfl&page=2.
// Controls change the address, so links, reloading and Back all agree. One page of rows is in the document.
const PAGE = 25;
const controls = all("#filters [name]");
const SELECTS = ["show", "fix", "change", "library", "component"];
// At the address of another section the list stays as it was, and that entry of the history remembers how.
let query = "";
const currentView = () => new URLSearchParams(query);
const ruleTitle = (rule) => findings.find((found) => found.rule === rule)?.title || rule;
const pathName = (path) => ({ "*": "the top folder", "…": "the other folders" })[path] ?? path;

// Filters that only links set. Each shows as a button that takes it off.
const LINKED = {
  path: { label: (paths) => `In ${paths.map(pathName).join(", ")}`, test: pathTest },
  item: { label: (items) => `Work item ${items.join(", ")}`, test: (items) => (site) => items.includes(`${site[ITEM]}`) },
  cause: { label: (bars) => bars.join(", "), test: (bars) => (site) => bars.includes(findings[site[FINDING]].bar) },
  rule: {
    label: (rules) => rules.map(ruleTitle).join(", "),
    test: (rules) => (site) => rules.includes(findings[site[FINDING]].rule),
  },
};

function matching(view, sites) {
  const [show, fate, since, library, component] = SELECTS.map((name) => view.get(name) ?? "");
  const wanted = findings.map((found) =>
    (!show || found.kinds.includes(show)) && ["", found.fate].includes(fate) && ["", found.change].includes(since)
    && ["", found.library].includes(library) && inComponent(found.component, component));
  const tests = searchTests(view.get("search") ?? "", sites);
  for (const name in LINKED) if (view.has(name)) tests.push(LINKED[name].test(view.getAll(name)));
  return sites.filter((site) => wanted[site[FINDING]] && tests.every((test) => test(site)));
}

function change(edit, replace = false) {
  const view = currentView();
  view.delete("page");
  edit(view);
  const hash = view.size ? `#sites?${view}` : "#sites";
  if (hash !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", hash);
  showView();
}

const keepOnly = (kept) => change((view) => [...view.keys()].filter((name) => name !== kept).forEach((name) => view.delete(name)));

function showMatches(view, found, sites) {
  const price = priceOf(found);
  const searched = new URLSearchParams({ search: view.get("search") ?? "" });
  const elsewhere = !found.length && view.get("search") ? matching(searched, data.sites).length : 0;
  byId("matches").replaceChildren(
    `${commas(found.length)} of ${commas(sites.length)} ${sites === data.resolved ? "resolved " : ""}sites`,
    ...(price ? [": ", price, " site by site"] : []),
    ...(elsewhere ? [". ", button("unfold", `Show the ${commas(elsewhere)} that the other filters hide`, () => keepOnly("search"))] : []));
  byId("no-match").hidden = Boolean(found.length || elsewhere) || !view.get("search");
  byId("chips").replaceChildren(...Object.keys(LINKED).filter((name) => view.has(name)).map((name) => {
    const label = LINKED[name].label(view.getAll(name)).replaceAll("`", "");
    const chip = button("chip", `${label} ✕`, () => change((next) => next.delete(name)));
    return Object.assign(chip, { ariaLabel: `Remove the filter: ${label}` });
  }));
}

let page;

function showView() {
  const [atList, given = ""] = location.hash.match(/^#sites(?:\?(.*))?$/) ?? [];
  query = atList ? given : history.state?.query ?? query;
  if (!atList && history.state?.query === undefined) history.replaceState({ ...history.state, query }, "");
  for (const link of all("nav [href^='#sites']")) link.setAttribute("href", query ? `#sites?${query}` : "#sites");
  const view = currentView();
  for (const control of controls) {
    const value = view.get(control.name) ?? "";
    if (control.value !== value) control.value = value;
    if (control.value !== value) control.value = ""; // an option that this report lacks
  }
  for (const name of SELECTS) view.set(name, byId("filters").elements[name]?.value ?? "");
  const sites = view.get("change") === "resolved" ? data.resolved : data.sites;
  const found = matching(view, sites);
  const pages = Math.max(1, Math.ceil(found.length / PAGE));
  page = Math.min(Math.max(parseInt(view.get("page")) || 1, 1), pages);
  showMatches(view, found, sites);
  byId("site-table").tBodies[0].replaceChildren(...found.slice((page - 1) * PAGE, page * PAGE).map(siteRow));
  byId("site-table").hidden = !found.length;
  byId("page").textContent = `Page ${commas(page)} of ${commas(pages)}`;
  byId("page").parentNode.hidden = pages === 1;
  byId("previous").disabled = page === 1;
  byId("next").disabled = page === pages;
}

function followAddress() {
  showView();
  const left = links[history.state?.link];
  if (left) {
    // Back leads to the link that the reader left by, where it was on the screen.
    left.focus({ preventScroll: true });
    requestAnimationFrame(() => scrollBy(0, left.getBoundingClientRect().top - history.state.top));
  } else if (location.hash.startsWith("#sites")) showList();
}

function showList() {
  byId("sites").querySelector("h2").focus({ preventScroll: true });
  byId("sites").scrollIntoView();
}

// The keystrokes of one search are one step for Back.
let typedAt = null;
byId("filters").addEventListener("input", ({ target: { name, value } }) => {
  const typing = name === "search" && typedAt === location.hash;
  change((view) => (value ? view.set(name, value) : view.delete(name)), typing);
  typedAt = name === "search" ? location.hash : null;
});
byId("filters").addEventListener("change", () => (typedAt = null));
byId("filters").addEventListener("reset", (event) => {
  event.preventDefault();
  keepOnly();
});
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    change((view) => view.set("page", page + step));
    byId("sites").scrollIntoView();
  });
}
byId("export-too")?.addEventListener("click", () => byId("export").click());
const links = all("main a[href^='#sites']");
document.addEventListener("click", ({ target }) => {
  const link = target.closest("a[href^='#']");
  if (!link) return;
  const stays = link.hash === location.hash; // then no event follows
  const from = stays ? -1 : links.indexOf(link);
  history.replaceState({ ...history.state, link: from, top: link.getBoundingClientRect().top }, "");
  if (stays && link.hash.startsWith("#sites")) showList();
});
addEventListener("hashchange", followAddress);
followAddress();

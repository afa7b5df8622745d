// Tests that pick sites. Each looks at a distinct text once, however many sites share it.
let lowered;
const plain = (text) => text.toLowerCase().replaceAll("`", "");

// "file:12", "file:12:5", "file(12)" or "file(12,5)", as compilers print it. Either path may have more folders in front.
function placeTest(word, sites) {
  const place = word.replaceAll("\\", "/").replace(/\((\d+)(?:,(\d+))?\):?$/, (_, ...at) => `:${at[0]}:${at[1] ?? 0}`);
  const [, name, line, column] = place.match(/^(?:\.\.?\/)*(.+?):(\d+)(?::(\d+))?[:,]?$/) ?? [];
  if (!name) return null;
  const named = lowered.map((path) => `/${path}`.endsWith(`/${name}`) || name.endsWith(`/${path}`));
  const inFile = sites.filter((site) => named[site[FILE]]);
  if (!inFile.length) return null;
  const around = inFile.filter((site) => site[LINE] <= line && line <= site[LINE] + site[MORE_LINES]);
  const onLine = around.filter((site) => site[LINE] === Number(line));
  const exact = onLine.filter((site) => site[COLUMN] === Number(column));
  const nearest = new Set([exact, onLine].find((found) => found.length) ?? around);
  return (site) => nearest.has(site);
}

function wordTest(word) {
  const bare = word.replace(/(?<=\w)\(\)$/, "");
  const inText = lowered.map((text) => text.includes(word));
  const isFunction = lowered.map((text) => text.includes(bare));
  const inFinding = findings.map((found) => found.said.some((index) => inText[index]));
  const inItem = [[], ...data.items].map((said) => said.some((index) => inText[index]));
  return (site) =>
    inText[site[FILE]] || isFunction[site[FUNCTION]] || inText[site[SNIPPET]] || inFinding[site[FINDING]] || inItem[site[ITEM]];
}

// A compiler's message stands for the first of its places that has a site, or else for the first name that it quotes.
// A converted file has another name and other lines, and HIP's names are those that the sites get.
function messageTest(message, sites) {
  const places = message.split(/\s+/).map((word) => placeTest(word, sites));
  const quoted = [...message.matchAll(/["'‘]([\w:./]{3,})["'’]/g)].map(([, name]) => wordTest(name));
  return [...places, ...quoted].find((test) => test && sites.some(test)) ?? (() => false);
}

function searchTests(search, sites) {
  if (!search.trim()) return [];
  lowered ??= texts.map(plain);
  if (/\b(?:error|warning|note)\b[ #\w-]{0,9}:(?!:)|undefined (?:reference|symbol)/i.test(search)) return [messageTest(plain(search), sites)];
  const whole = placeTest(plain(search).trim(), sites); // its path may hold spaces
  return whole ? [whole] : plain(search).trim().split(/\s+/).map((word) => placeTest(word, sites) ?? wordTest(word));
}

// "a/" is all under a folder, "a/*" the files directly in it, "…" what the folder table sums up in its
// last row, and anything else one file.
function pathTest(paths) {
  if (paths[0] === "…") {
    const listed = pathTest(all("#folder-table [data-path]").map((link) => link.dataset.path));
    return (site) => !listed(site);
  }
  const [exact, folders] = [new Set(paths), paths.filter((path) => path.endsWith("/"))];
  const known = new Map();
  const within = (file) =>
    exact.has(file) || exact.has(`${file.slice(0, file.lastIndexOf("/") + 1)}*`) || folders.some((f) => file.startsWith(f));
  return (site) => known.get(site[FILE]) ?? known.set(site[FILE], within(texts[site[FILE]])).get(site[FILE]);
}

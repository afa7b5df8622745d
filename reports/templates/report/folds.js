// A long table shows its first rows (parts.css hides the others) until the reader asks for all.
for (const table of all("table.folds")) {
  const rows = table.tBodies[0].rows;
  if (!rows[10]) continue;
  const button = element("button", "unfold");
  const show = (open) => {
    table.classList.toggle("open", open);
    button.ariaExpanded = open;
    button.textContent = open ? "Show the first 10" : `10 of ${commas(rows.length)} shown. Show all`;
  };
  button.addEventListener("click", () => show(!table.classList.contains("open")));
  show(false);
  table.after(button);
}

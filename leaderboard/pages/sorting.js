// A heading's button sorts each group of rows by itself. Cells with no value stay last.
function sortKey(cell) {
  return "text" in cell.dataset ? cell.textContent : "value" in cell.dataset ? Number(cell.dataset.value) : null;
}

for (const button of document.querySelectorAll(".sortable thead button")) {
  button.onclick = () => {
    const heading = button.parentNode;
    const table = heading.closest("table");
    const order = { ascending: "descending", descending: "ascending" }[heading.ariaSort] ?? button.dataset.first;
    for (const other of heading.parentNode.cells) other.ariaSort = other === heading ? order : null;
    const sign = order === "ascending" ? 1 : -1;
    for (const group of table.tBodies) {
      const rows = [...group.querySelectorAll("tr:not(.kind)")].map((row) => [sortKey(row.cells[heading.cellIndex]), row]);
      rows.sort(([a], [b]) =>
        a === null || b === null ? (a === null) - (b === null) : sign * (typeof a === "string" ? a.localeCompare(b) : a - b),
      );
      group.append(...rows.map(([, row]) => row));
    }
  };
}

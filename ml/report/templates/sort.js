// A click on a heading of a sortable table orders its rows by that column, then reverses them.
for (const button of document.querySelectorAll("table.sortable th button")) {
  button.addEventListener("click", () => {
    const heading = button.parentElement;
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.children) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const numeric = heading.classList.contains("number");
    const compare = (first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      if (!numeric) return a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      return (a.dataset.value ?? -Number.MAX_VALUE) - (b.dataset.value ?? -Number.MAX_VALUE);
    };
    body.append(...[...body.rows].sort((a, b) => sign * compare(a, b)));
  });
}

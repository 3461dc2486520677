// A table that sorts, filters and saves itself.

// A column has a `name` and a `key` to sort by. It may have its own `text` or `cell`, and be of `words`.
// A choice is a menu of `options`, one of which `keeps` a row. `names` are the columns that are saved.
function showTable(section, { title, file, names, rows, columns, prefix = "", choices = [], unlisted = 0, none, rowClass }) {
  const rowsAtATime = 200;
  const part = (tag, name, attributes, ...children) => html(tag, { id: prefix + name, ...attributes }, ...children);
  columns = columns.filter(Boolean).map((column) => ({ text: (row) => String(column.key(row) ?? ""), ...column }));
  const view = { column: columns[0], direction: 1, rows: rowsAtATime };
  const menus = choices.map(({ name, label, all, options }) => part("select", name, { "aria-label": label },
    html("option", { value: "" }, all), ...[...new Set(options)].map((option) => html("option", {}, option))));
  const shown = part("span", "shown", { class: "quiet", role: "status" });
  const filter = part("input", "filter", { type: "search", placeholder: "Filter by any text", "aria-label": "Filter by any text" });
  const save = part("button", "save", { type: "button", class: "save-table", title: "The rows that match, with all their columns" },
    "Save as CSV");
  const body = html("tbody");
  const empty = part("p", "empty", { class: "missing" }, rows.length === 0 ? none : "No row matches.");
  const more = part("button", "more", { type: "button", class: "more" }, "Show more");

  function showRows() {
    const plain = (text) => text.toLowerCase().replaceAll("-", "−");
    const words = plain(filter.value).split(/\s+/).filter(Boolean);
    const matches = (row) => {
      const text = plain([...columns.map((column) => column.text(row)), row.id, row.source_name].join(" "));
      return words.every((word) => text.includes(word));
    };
    const kept = rows.filter((row) => menus.every(({ value }, i) => !value || choices[i].keeps(row, value)) &&
      (words.length === 0 || matches(row)));
    kept.sort((a, b) => {
      const [first, second] = [view.column.key(a), view.column.key(b)];
      return view.direction * ((first > second) - (first < second));
    });
    body.replaceChildren(...kept.slice(0, view.rows).map((row) =>
      html("tr", { class: rowClass?.(row) ?? "" }, ...columns.map((column) =>
        html("td", { class: column.words ? `text ${column.style ?? ""}` : "" }, ...(column.cell?.(row) ?? [column.text(row)]))))));
    for (const { heading } of columns) heading.removeAttribute("aria-sort");
    view.column.heading.setAttribute("aria-sort", view.direction > 0 ? "ascending" : "descending");
    save.onclick = () => download(file, "text/csv", csvText(names, kept));
    more.hidden = kept.length <= view.rows;
    empty.hidden = kept.length > 0;
    shown.textContent = `${count(kept.length)} of ${count(rows.length)}` +
      (unlisted > 0 ? `; ${count(unlisted)} weaker ones are not on this page` : "");
  }

  for (const column of columns) {
    const button = html("button", { type: "button" }, column.name);
    button.onclick = () => {
      Object.assign(view, { column, direction: view.column === column ? -view.direction : 1 });
      showRows();
    };
    column.heading = html("th", { class: column.words ? "text" : "", scope: "col" }, button);
  }
  for (const control of [...menus, filter]) control.oninput = control.onchange = showRows;
  more.onclick = () => {
    view.rows += 5 * rowsAtATime;
    showRows();
  };
  section.append(html("div", { class: "bar" }, html("h2", {}, title), shown, ...menus, filter, save),
    html("div", { class: "card scroll" },
      part("table", "table", {}, html("thead", {}, html("tr", {}, ...columns.map((column) => column.heading))), body), empty, more));
  showRows();
}

const rankColumn = { name: "Rank", key: (c) => c.rank,
  cell: (c) => [c.pictured ? html("a", { href: `#candidate-${c.rank}` }, String(c.rank)) : String(c.rank)] };

// Saves a figure as SVG, or the table as CSV.

function download(name, type, text) {
  const address = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

// It must look the same away from the page's style sheet.
function figureText(drawing) {
  const copy = drawing.cloneNode(true);
  const copies = copy.querySelectorAll("*");
  drawing.querySelectorAll("*").forEach((part, i) => {
    const style = getComputedStyle(part);
    for (const name of ["fill", "stroke", "stroke-width", "stroke-dasharray", "opacity", "font-size", "font-weight",
      "font-family", "image-rendering"]) {
      copies[i].style.setProperty(name, style.getPropertyValue(name));
    }
  });
  copy.prepend(svg("rect", { width: "100%", height: "100%", fill: getComputedStyle(drawing.closest(".card")).backgroundColor }));
  return new XMLSerializer().serializeToString(copy);
}

function saveButton(title, drawing) {
  const button = html("button", { type: "button", class: "save", "aria-label": `Save "${title}" as SVG` }, "Save");
  button.onclick = () => {
    const name = [drawing.closest("article")?.dataset.name, title].filter(Boolean).join(" ");
    download(`${name.toLowerCase().replace(/\W+/g, "-")}.svg`, "image/svg+xml", figureText(drawing));
  };
  return button;
}

// An apostrophe keeps a spreadsheet from running a name, as in the program's own CSV.
function csvText(names, rows) {
  const cell = (value) => typeof value !== "string" ? value ?? "" :
    `"${value.replace(/^(?='*[=+@-])/, "'").replaceAll('"', '""')}"`;
  return [names, ...rows.map((row) => names.map((name) => cell(row[name])))].map((cells) => `${cells.join(",")}\n`).join("");
}

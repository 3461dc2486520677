// What every page starts from: its data and its heading.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const count = (number) => number.toLocaleString("en-US");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const inHours = (time) => withUnit(time, [[3600, "h"], ...seconds]);

function showHeading(brand, title, remarks, counts) {
  document.title = `${title} · ${brand}`;
  byId("brand").textContent = brand;
  byId("title").textContent = title;
  byId("subtitle").textContent = remarks.filter(Boolean).join(" · ");
  byId("counts").replaceChildren(...facts(counts));
}

function showWarnings(texts) {
  byId("warnings").replaceChildren(...texts.map((text) => html("p", { class: "warning", role: "alert" }, text)));
}

const withTags = (row) => ({ ...row, tags: row.flags ? row.flags.split(",") : ["clean"] });

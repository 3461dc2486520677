// The shortlist, one card at a time. A verdict shows only once the server has saved it.

const { queue } = data;
const buttons = [...document.querySelectorAll("button[data-key]")];
const undone = [];  // each verdict that was replaced, with its place
let shown = null;   // the place of the card on the screen
let working = Promise.resolve();
let waiting = 0;

async function ask(path, query, body) {
  const address = `${path}${location.search}&${new URLSearchParams(query)}`;
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, options).catch(() => {
    throw new Error("the server has stopped. Start multibeam review again, and open its new address");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function showState() {
  const left = queue.filter((each) => !each.verdict).length;
  showHeading("multibeam review", data.title,
    [shown === null ? "" : `Candidate ${count(shown + 1)} of ${count(queue.length)}`, queue.length > 0 && left === 0 && "all have a verdict"],
    [["On the shortlist", count(queue.length)], ["Follow up", count(queue.filter((each) => each.verdict === "follow_up").length)],
      ["Left", count(left)]]);
  for (const button of buttons.filter((each) => each.dataset.verdict)) {
    button.disabled = shown === null;
    button.setAttribute("aria-pressed", queue[shown]?.verdict === button.dataset.verdict);
  }
  byId("note").disabled = shown === null;
  byId("undo").disabled = undone.length === 0;
  byId("previous").disabled = !(shown > 0);
  byId("next").disabled = shown === null || shown === queue.length - 1;
  byId("card").setAttribute("aria-busy", waiting > 0);
}

// In the order in which they were asked for.
function inTurn(work) {
  waiting++;
  showState();
  working = working.then(work).then(() => showWarnings([]), (error) => {
    showWarnings([`That was not done: ${error.message}.`]);
    scrollTo(0, 0);
  }).finally(() => {
    waiting--;
    showState();
  });
}

async function show(place) {
  const stored = await ask("card", { id: queue[place].id });
  byId("card").replaceChildren(storedCard(stored, place + 1));
  queue[place].verdict = stored.candidate.verdict;
  byId("note").value = byId("note").defaultValue = stored.candidate.note ?? "";
  shown = place;
}

// A note that was typed goes with whatever comes next, so that no step can lose it.
async function save(place, verdict) {
  const { value, defaultValue } = byId("note");
  const note = place === shown && value !== defaultValue ? value : undefined;
  if (verdict === undefined && note === undefined) return;
  await ask("mark", {}, { id: queue[place].id, verdict, note });
  if (note !== undefined) byId("note").defaultValue = note;
  if (verdict !== undefined) queue[place].verdict = verdict === "none" ? null : verdict;
}

function nextOpen(after) {
  const later = queue.findIndex((each, place) => place > after && !each.verdict);
  return later >= 0 ? later : queue.findIndex((each) => !each.verdict);
}

async function judge(verdict) {
  const before = { place: shown, verdict: queue[shown].verdict ?? "none" };
  await save(shown, verdict);
  undone.push(before);
  if (verdict !== "none" && nextOpen(shown) >= 0) await show(nextOpen(shown));
}

async function move(place) {
  await save(shown);
  await show(place);
}

async function undo() {
  const { place, verdict } = undone.at(-1);
  await save(place, verdict);
  undone.pop();
  await move(place);
}

for (const button of buttons) {
  const work = { undo, previous: () => move(shown - 1), next: () => move(shown + 1) }[button.id] ??
    (() => judge(button.dataset.verdict));
  // No verdict may fall on a card that is not on the screen yet.
  button.onclick = () => waiting === 0 && inTurn(work);
}

onkeydown = (event) => {
  const key = event.key.toLowerCase();
  if (event.target === byId("note")) {
    if (key !== "enter" && key !== "escape") return;
    byId("note").blur();
    inTurn(() => save(shown));
  } else if (!(event.ctrlKey || event.metaKey || event.altKey || event.repeat)) {
    const control = key === "n" ? byId("note") : buttons.find((button) => button.dataset.key === key);
    if (!control) return;
    event.preventDefault();
    key === "n" ? control.focus() : control.click();
  }
};

onbeforeunload = (event) => {
  if (waiting > 0 || byId("note").value !== byId("note").defaultValue) event.preventDefault();
};

inTurn(() => queue.length > 0 ? show(Math.max(nextOpen(-1), 0)) :
  byId("card").append(html("p", { class: "missing" }, "The shortlist is empty.")));

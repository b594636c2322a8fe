// Decisions, undo, the expanding picture and the keys. The server renders everything else.
const problem = document.getElementById("problem");
const isBusy = () => document.body.hasAttribute("aria-busy");
const setBusy = (busy) => {
  document.body.ariaBusy = busy ? "true" : null;
  for (const button of document.querySelectorAll("#decide button, [data-undo]")) button.disabled = busy;
};

// Built from the origin, since fetch refuses an address that holds a login.
function address(path, values = {}) {
  const result = new URL(path, location.origin);
  for (const [name, value] of Object.entries(values)) result.searchParams.set(name, value);
  return result;
}

// Resolves to the response or, having said what failed, to null.
async function send(what, url, options) {
  setBusy(true);
  problem.hidden = true;
  let cause = "The desk does not answer. Start it with txsift desk, and try again.";
  try {
    const response = await fetch(url, options);
    if (response.ok) return response;
    cause = `It answered with status ${response.status}.`;
    cause = (await response.json()).error;
  } catch {
    // `cause` says how far it got.
  }
  problem.textContent = `${what} ${cause}`;
  problem.hidden = false;
  problem.scrollIntoView({ block: "nearest" });
  setBusy(false);
  return null;
}

async function decide(form, decision) {
  const body = { transaction: form.dataset.transaction, decision, ...Object.fromEntries(new FormData(form)) };
  const response = await send("The decision was not saved.", address("/api/decisions"), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  if (response) location.assign(address(form.dataset.next, { decided: (await response.json()).key }));
}

async function undo(key) {
  const response = await send("The decision was not undone.", address(`/api/decisions/${key}`), { method: "DELETE" });
  if (!response) return;
  const target = address(`/transaction${location.search}`, { id: (await response.json()).tx, decided: key });
  target.searchParams.delete("expand");
  location.assign(target);
}

async function expand(id) {
  const picture = document.getElementById("picture");
  const here = address(location.pathname + location.search);
  if (here.searchParams.has("expand", id)) here.searchParams.delete("expand", id);
  else here.searchParams.append("expand", id);
  const response = await send("The picture was not expanded.", address(`/picture${here.search}`, { id: picture.dataset.id }));
  if (!response) return;
  picture.innerHTML = await response.text();
  history.replaceState(null, "", here.search);
  [...picture.querySelectorAll("[data-expand]")].find((one) => one.dataset.expand === id)?.focus();
  setBusy(false);
}

function move(by) {
  const alerts = [...document.querySelectorAll("a.alert")];
  alerts[Math.max(alerts.indexOf(document.activeElement) + by, 0)]?.focus();
}

document.addEventListener("click", (event) => {
  const hit = (selector) => event.target.closest(selector);
  if (isBusy()) return;
  if (hit("#decide button")) decide(hit("#decide"), hit("button").value);
  else if (hit("[data-undo]")) undo(hit("[data-undo]").dataset.undo);
  else if (hit("[data-expand]")) expand(hit("[data-expand]").dataset.expand);
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || isBusy()) return;
  if (target.matches("input, textarea, select")) {
    if (key === "Escape") target.blur();
    return;
  }
  const owner = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
  if (owner?.matches("input, textarea")) owner.select();
  else if (owner) event.repeat || owner.click(); // a held key must not decide the next alert too
  else if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "Enter" && target.dataset.expand) expand(target.dataset.expand);
  else return;
  if (owner?.matches("input, textarea")) owner.focus();
  event.preventDefault();
});

document.getElementById("decide")?.addEventListener("submit", (event) => event.preventDefault());
addEventListener("beforeunload", () => setBusy(true));
addEventListener("pageshow", () => setBusy(false));
if (document.querySelector("[data-reload]")) setTimeout(() => location.reload(), 500);

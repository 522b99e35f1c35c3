// Sends a live page's forms without leaving it, so that a failed save loses nothing, and nor does saving another form.
const SAVE_MS = 60000;
const TOAST_MS = 5000;
const TEXT = "textarea, input[type=text]";

// The fields that someone has changed and not saved.
const typed = new Set();
// A [data-pinned] part of a form says what its author saw. That is what it showed when they began to type.
const pinned = new WeakMap();
const hiddenIn = (part) => [...part.querySelectorAll("[type=hidden]")].map((field) => [field.name, field.value]);
const hasUnsavedText = () => [...typed].some((field) => field.matches(TEXT) && field.value !== field.defaultValue);

addEventListener("input", ({ target }) => {
  if (!document.body.dataset.etag || !target.closest("main, #unsaved")) return;
  typed.add(target);
  const part = target.closest("[data-pinned]");
  if (part && !pinned.has(part)) pinned.set(part, hiddenIn(part));
});

function bodyOf(form, submitter) {
  const body = new URLSearchParams(new FormData(form, submitter));
  for (const part of [form, ...form.querySelectorAll("[data-pinned]")].filter((one) => pinned.has(one))) {
    for (const [name] of hiddenIn(part)) body.delete(name);
    for (const [name, value] of pinned.get(part)) body.append(name, value);
  }
  return body;
}

// Text whose field the update takes away is offered again at the foot of the page, to save or to discard.
function keepingTyped(update) {
  const held = [...typed].filter((field) => field.form).map((field) => [field, field.form.action, bodyOf(field.form)]);
  update();
  for (const [field, action, body] of held.filter(([field]) => !field.isConnected)) {
    typed.delete(field);
    if (field.matches(TEXT) && field.value.trim()) offerAgain(field, action, body);
  }
}

function offerAgain(field, action, body) {
  const form = document.getElementById("unsaved-form").content.firstElementChild.cloneNode(true);
  form.action = action;
  for (const [name, value] of body) {
    if (name === field.name || name.startsWith("text-")) continue;
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
  const box = Object.assign(form.querySelector("textarea"), { name: field.name, value: field.value });
  form.querySelector("b").textContent = field.ariaLabel;
  document.getElementById("unsaved").append(form);
  typed.add(box);
  if (document.activeElement === document.body) box.focus();
}

function forget(form) {
  for (const field of form.elements) {
    if (typed.delete(field) && field.value) field.closest("details")?.removeAttribute("open");
  }
  unpin(form);
  if (form.closest("#unsaved")) form.remove();
  else form.reset();
}

function unpin(form) {
  for (const part of [form, ...form.querySelectorAll("[data-pinned]")]) pinned.delete(part);
}

// Returns the board's answer, with the reason in words if the entry was not taken.
async function post(action, body) {
  try {
    const headers = { "X-Fallwatch-Script": "1" };
    const response = await fetch(action, { method: "POST", body, headers, redirect: "error", signal: AbortSignal.timeout(SAVE_MS) });
    if (response.status === 204) return { next: response.headers.get("Location") };
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return { status: response.status, refusal: page.querySelector("main [role=alert]").textContent };
  } catch {
    return { refusal: "The board did not answer, so this may not have been saved. Look at the page, and try again." };
  }
}

function refuse(words) {
  const dialog = document.getElementById("refusal");
  document.querySelector("p.toast")?.remove();
  dialog.querySelector("p").textContent = words;
  dialog.showModal();
}

function toast() {
  const note = document.createElement("p");
  document.querySelector("p.toast")?.remove();
  document.body.append(Object.assign(note, { id: "sent", className: "toast", role: "status" }));
  note.textContent = "Sent. It shows here in a moment.";
  setTimeout(() => note.remove(), TOAST_MS);
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (!document.body.dataset.etag || !form.matches(":is(main, #unsaved) form[method=post]:not(.verdict, [action='/find'])")) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  const edited = () => [...form.elements].filter((field) => typed.has(field)).map((field) => field.value).join();
  const sent = edited();
  form.ariaBusy = "true";
  const { next, status, refusal } = await post(form.action, bodyOf(form, event.submitter));
  form.ariaBusy = null;
  if (refusal) {
    if (status === 409) unpin(form); // its author has now been told what changed
    return refuse(refusal + (sent ? " What you typed is still on the page." : ""));
  }
  if (edited() === sent) forget(form);
  if (new URL(next, location).pathname !== location.pathname && !hasUnsavedText()) location.assign(next);
  else toast();
});

addEventListener("click", ({ target }) => target.matches("[data-discard]") && forget(target.form));
// Enter would press the form's first button, and so record a check as done.
addEventListener("keydown", (event) => event.key === "Enter" && event.target.matches("[data-no-enter]") && event.preventDefault());
addEventListener("beforeunload", (event) => hasUnsavedText() && event.preventDefault());

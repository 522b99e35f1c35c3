// Keeps a page current by asking for it again. The server answers 304 until something on it has changed.
// Polling holds no connection open, so it passes any proxy, and any number of tabs can share a browser.
const POLL_MS = 300;
const LOST_MS = 5000;
const TIMEOUT_MS = 10000;
const PRESS_MS = 1500;
const READERS_OWN = ["open", "aria-busy"];

let etag = document.body.dataset.etag;
let heardAt = Date.now();
let holdUntil = 0;

async function poll() {
  try {
    const response = await fetch(location.href, {
      headers: { "If-None-Match": etag },
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.status === 200) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      if (!page.body.dataset.etag) throw new Error("not the board's page");
      if (Date.now() >= holdUntil) show(page);
    } else if (response.status === 403 || response.status === 404) {
      // The patient has gone to a ward that is not this user's, or was erased. A proxy's own refusal only raises the banner.
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      // Text that is being typed stays on the screen, so that it can be copied or handed over.
      if (page.querySelector("#main > [role=alert]")) return hasUnsavedText() ? show(page) : location.reload();
    }
    if (response.status === 200 || response.status === 304) heardAt = Date.now();
  } catch {
    // watch() tells the reader if this goes on.
  }
  watch();
  setTimeout(poll, POLL_MS);
}

function show(page) {
  const focused = document.activeElement.id;
  keepingTyped(() => {
    for (const fresh of page.querySelectorAll("[data-live]")) {
      const shown = document.getElementById(fresh.id);
      if (shown.matches(".queue:has(.case)")) updateQueue(shown, fresh);
      else update(shown, fresh);
    }
  });
  if (focused && document.activeElement === document.body) document.getElementById(focused)?.focus({ preventScroll: true });
  etag = page.body.dataset.etag;
}

// Nodes are changed in place, so a field keeps what is being typed in it, its caret, and the keyboard of a phone.
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (shown.nodeType !== Node.ELEMENT_NODE) return void (shown.nodeValue = fresh.nodeValue);
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (READERS_OWN.includes(name) || shown.getAttribute(name) === fresh.getAttribute(name)) continue;
    if (fresh.hasAttribute(name)) shown.setAttribute(name, fresh.getAttribute(name));
    else shown.removeAttribute(name);
  }
  const spare = new Map();
  for (const node of shown.childNodes) spare.set(keyOf(node), [...(spare.get(keyOf(node)) ?? []), node]);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  let next = shown.firstChild;
  for (const [old, node] of pairs) {
    if (old) update(old, node);
    // Text may go anywhere, and an element that is moved loses the focus, so it is the text that gives way.
    while (old?.nodeType === Node.ELEMENT_NODE && next?.nodeType === Node.TEXT_NODE) next = passOver(next);
    if (old && old === next) next = next.nextSibling;
    else shown.insertBefore(old ?? node, next);
  }
}

function passOver(text) {
  const after = text.nextSibling;
  text.remove();
  return after;
}

// A row is known by the first id in it, so that one patient's never becomes another's.
function keyOf(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  return `${node.nodeName} ${node.id || (node.matches("tr") && node.querySelector("[id]")?.id) || node.getAttribute("class")}`;
}

function watch() {
  const lost = Boolean(etag) && Date.now() - heardAt > LOST_MS;
  const banner = document.getElementById("lost");
  if (lost && banner.hidden) {
    const format = { weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
    banner.querySelector("span").textContent = new Date(heardAt).toLocaleString("en", format);
  }
  banner.hidden = !lost;
  document.body.classList.toggle("lost", lost);
}

// Rows must not change places between a finger going down and coming up.
addEventListener("pointerdown", () => (holdUntil = Date.now() + PRESS_MS));
addEventListener("click", (event) => {
  holdUntil = 0;
  if (event.target.matches("[data-print]")) print();
});

const sent = document.getElementById("sent");
if (sent) {
  const address = new URL(location);
  address.searchParams.delete("sent");
  history.replaceState(null, "", address);
  toast();
}
if (etag) {
  setTimeout(poll, POLL_MS);
  setInterval(watch, 1000);
}

// The review queue. While it shows any card, no card moves or changes size until the reviewer asks for that.

// A decided card changes only in its form, which has a fixed size, and a new card goes at the end of the page.
function updateQueue(shown, fresh) {
  const layout = (queue) => [...queue.querySelectorAll("section, .case, [name=saw]")].map((one) => one.id || one.value);
  const sorted = (shown.dataset.layout ??= layout(shown).join());
  document.getElementById("resort").hidden = sorted === layout(fresh).join();
  shown.querySelector("#notes-stopped").replaceWith(fresh.querySelector("#notes-stopped"));
  const cards = new Map([...fresh.querySelectorAll(".case")].map((card) => [card.id, card]));
  for (const card of shown.querySelectorAll(".case")) {
    updateCard(card, cards.get(card.id));
    cards.delete(card.id);
  }
  if (!cards.size) return;
  if (!shown.querySelector("#arrived")) {
    const section = Object.assign(document.createElement("section"), { id: "arrived" });
    section.append(Object.assign(document.createElement("h2"), { textContent: "Since you opened this page" }));
    shown.querySelector("#queue-end").before(section);
  }
  shown.querySelector("#arrived").append(...cards.values());
}

function updateCard(card, fresh) {
  const form = card.querySelector(".verdict");
  if (!fresh) {
    close(form, "No longer in the queue.");
    form.dataset.standing = "";
    return;
  }
  const [waited, waits] = [card, fresh].map((one) => one.querySelector(".waited"));
  if (waited && waits) waited.textContent = waits.textContent;
  const next = fresh.querySelector(".verdict");
  if (next.dataset.standing !== form.dataset.standing) form.replaceWith(next);
}

function close(form, why) {
  for (const button of form.querySelectorAll("button")) button.disabled = true;
  form.querySelector(".outcome").textContent = why;
}

// A verdict is sent without leaving the page, so the queue keeps its place.
addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches(".verdict")) return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, event.submitter));
  const unsent = form.cloneNode(true);
  body.set("from", "script");
  close(form, "Sent. Waiting for the score.");
  const { refusal } = await post(form.action, body);
  if (!refusal) return;
  form.replaceWith(unsent);
  refuse(refusal);
});

// The second click of a double click presses nothing, whatever has come to be under it.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("button")) event.preventDefault();
  else if (event.target.id === "resort") location.reload();
});

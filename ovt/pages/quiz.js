// answers[pair] is a list of changes, and a change's `waits` holds the places of those that must precede it.
const key = `ovt-quiz ${header.fingerprint} ${JSON.stringify(header.pictures)}`;
const part = (id) => document.getElementById(id);
const blank = () => ({ place: 0, name: part("name").defaultValue, answers: questions.map(() => []) });
const unused = { add: "from", delete: "to" };
let state = blank();
try {
  state = JSON.parse(localStorage.getItem(key)) ?? state;
} catch {
  part("problem").textContent = "This browser stores nothing for this page, so save before you close it.";
}

function remember() {
  const answered = state.answers.filter((changes) => changes.length).length;
  part("progress").textContent = `${answered} of ${questions.length} answered`;
  try {
    localStorage.setItem(key, JSON.stringify(state));
  } catch {}
}

function show(place = state.place) {
  state.place = place;
  part("place").textContent = `Pair ${place + 1} of ${questions.length}`;
  part("earlier").disabled = place === 0;
  part("later").disabled = place === questions.length - 1;
  part("name").value = state.name;
  document.querySelectorAll(".pictures img").forEach((image, moment) => (image.src = questions[place].images[moment]));
  part("changes").replaceChildren(...state.answers[place].map(changeForm));
  remember();
}

function changeForm(change, number, changes) {
  const form = part("change").content.firstElementChild.cloneNode(true);
  const fields = [...form.querySelectorAll("select")];
  const hideUnused = () => fields.forEach((field) => (field.parentNode.hidden = field.name === unused[change.type]));
  form.querySelector("legend").textContent = `Change ${number + 1}`;
  for (const field of fields) {
    field.value = change[field.name];
    field.onchange = () => {
      change[field.name] = field.value;
      hideUnused();
      remember();
    };
  }
  hideUnused();
  form.elements.remove.onclick = () => {
    changes.splice(number, 1);
    for (const own of changes) own.waits = own.waits.filter((at) => at !== number).map((at) => at - (at > number));
    show();
    part("add").focus();
  };
  for (const other of [...changes.keys()].filter((at) => at !== number)) {
    const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: change.waits.includes(other) });
    box.onchange = () => {
      change.waits = box.checked ? [...change.waits, other] : change.waits.filter((at) => at !== other);
      remember();
    };
    form.querySelector(".waits").appendChild(document.createElement("label")).append(box, ` Waits for change ${other + 1}`);
  }
  return form;
}

// The benchmark lists no edge that a longer path implies. A person need not know that.
function order(changes) {
  const earlier = changes.map((change) => new Set(change.waits));
  for (const found of earlier) for (const at of found) changes[at].waits.forEach((first) => found.add(first));
  if (earlier.some((found, at) => found.has(at))) return null;
  return changes.flatMap(({ waits }, second) =>
    waits.filter((first) => !waits.some((via) => earlier[via].has(first))).map((first) => [first, second]),
  );
}

part("save").onclick = () => {
  const scenes = state.answers.map((changes, place) => ({
    id: questions[place].id,
    changes: changes.map(({ waits, ...own }) => (own.type in unused ? { ...own, [unused[own.type]]: "none" } : own)),
    order: order(changes),
  }));
  const unfinished = ({ changes }) => changes.some((change) => Object.values(change).includes(""));
  const bad = scenes.findIndex((scene) => unfinished(scene) || !scene.order);
  if (bad >= 0) {
    const fault = unfinished(scenes[bad]) ? "a change is not filled in" : "changes wait for each other in a circle";
    part("problem").textContent = `Not saved: in pair ${bad + 1}, ${fault}.`;
    return show(bad);
  }
  part("problem").textContent = "";
  const text = JSON.stringify({ ...header, method: state.name, scenes: scenes.filter((own) => own.changes.length) });
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  Object.assign(document.createElement("a"), { href, download: "answers.json" }).click();
};
part("add").onclick = () => {
  state.answers[state.place].push({ type: "move", object: "", from: "", to: "", waits: [] });
  show();
  part("changes").lastChild.elements.type.focus();
};
part("clear").onclick = () => {
  if (confirm("Erase every answer in this browser?")) state = blank();
  show();
};
part("name").oninput = (event) => {
  state.name = event.target.value;
  remember();
};
part("earlier").onclick = () => show(state.place - 1);
part("later").onclick = () => show(state.place + 1);
show();

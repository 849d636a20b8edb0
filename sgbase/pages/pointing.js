// Pointing at, or tabbing to, a [data-marks] lights each [data-target] that it names, within its own .case.
function light(event) {
  for (const target of document.querySelectorAll(".lit")) target.classList.remove("lit");
  const source = event.target.closest("[data-marks]");
  const names = source?.dataset.marks.split("|") ?? [];
  for (const target of source?.closest(".case").querySelectorAll("[data-target]") ?? []) {
    target.classList.toggle("lit", names.includes(target.dataset.target));
  }
}
document.addEventListener("pointerover", light);
document.addEventListener("focusin", light);

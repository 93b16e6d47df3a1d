const main = document.querySelector("main");

// Marks the lines of an instruction, and those of all that is inlined there.
function mark(name, at) {
  for (const line of main.querySelectorAll(`.${name}`)) line.classList.remove(name);
  if (at) for (const line of main.querySelectorAll(`[data-at^="${at}"]`)) line.classList.add(name);
}

const positionOf = (event) => event.target.closest("[data-at]")?.dataset.at;
main.addEventListener("mouseover", (event) => mark("pointed", positionOf(event)));
main.addEventListener("mouseleave", () => mark("pointed"));
main.addEventListener("click", (event) => {
  mark("chosen", positionOf(event));
  for (const pane of main.querySelectorAll("article")) {
    const first = pane.querySelector(".chosen");
    if (!first || pane.contains(event.target)) continue;
    pane.scrollTop += first.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
  }
});

const countStages = () => main.style.setProperty("--stages", main.querySelectorAll(".stage:not([hidden])").length || 1);
for (const section of main.children) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true });
  box.addEventListener("change", () => {
    section.hidden = !box.checked;
    countStages();
  });
  document.querySelector("nav").appendChild(document.createElement("label")).append(box, section.firstChild.textContent);
}
countStages();

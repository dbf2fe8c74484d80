// Every text and position was worked out beforehand; this only looks up those of the current stop.
const form = document.querySelector(".slider");
const input = form.querySelector("input");
const followers = [...document.querySelectorAll("[data-stops]")].map((element) => [
  element,
  Object.entries(JSON.parse(element.dataset.stops)),
]);

function show(stop) {
  for (const [element, tracks] of followers) {
    const known = tracks.every(([, values]) => values[stop] !== null);
    element.toggleAttribute("data-undefined", !known);
    for (const [name, values] of known ? tracks : []) {
      if (name === "text") element.textContent = values[stop];
      else element.setAttribute(name, values[stop]);
    }
  }
  form.classList.toggle("moved", stop !== input.defaultValue);
}

input.addEventListener("input", () => show(input.value));
form.addEventListener("reset", () => show(input.defaultValue));
form.addEventListener("submit", (event) => event.preventDefault());
form.classList.add("live");

// Only the filters need a script, so their controls stay hidden without it.
const filters = document.getElementById("filters");
if (filters) {
  const tasks = [...document.querySelectorAll(".task")].map((element) => ({
    element,
    tags: element.dataset.tags.split(" "),
    text: [...element.querySelectorAll(".name, .note, .test code")]
      .map((part) => part.textContent.toLowerCase())
      .join("\n"),
  }));
  const apply = () => {
    const words = filters.words.value.toLowerCase().split(/\s+/);
    const tag = filters.tag.value;
    for (const { element, tags, text } of tasks) {
      element.hidden = (tag && !tags.includes(tag)) || !words.every((word) => text.includes(word));
    }
    const shown = tasks.filter(({ element }) => !element.hidden).length;
    document.getElementById("shown").textContent =
      shown === tasks.length ? "" : `Showing ${shown} of ${tasks.length}.`;
  };
  filters.addEventListener("input", apply);
  filters.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pageshow", apply); // a browser may restore the controls
  filters.hidden = false;
}

const switches = [...document.querySelectorAll(".switch")];
const applySwitches = () => {
  const marks = switches.filter((label) => label.control.checked).map((label) => label.dataset.hides);
  for (const row of document.querySelectorAll(".graded")) {
    row.hidden = marks.some((mark) => row.hasAttribute(mark));
  }
};
for (const label of switches) {
  label.addEventListener("input", applySwitches);
  label.hidden = false;
}
addEventListener("pageshow", applySwitches);

// Leads from each total to its misses. The verdicts come ready made, one digit per object, so this only counts.
// Users' names go into the page as text, never as markup.
for (const root of document.querySelectorAll(".explorer")) {
  const { detectors, held } = JSON.parse(root.querySelector("script").textContent);
  const find = (selector) => root.querySelector(selector);
  const count = (number) => number.toLocaleString("en");
  const slider = find("input");
  const PAGE = 6;
  let detector, chosen, shown;

  const make = (tag, text = "", className = "") =>
    Object.assign(document.createElement(tag), { textContent: text, className });

  const press = (button, action) => {
    button.type = "button";
    button.onclick = () => { action(); shown = PAGE; update(); };
    return button;
  };

  function open(next) {
    const score = detector?.scores[slider.value];
    detector = next;
    chosen = {};
    shown = PAGE;
    slider.max = detector.scores.length - 1;
    slider.value = detector.scores.includes(score) ? detector.scores.indexOf(score) : detector.start;
    const missed = detector.classes.map(() => 0);
    detector.label.forEach((label, row) => (missed[label] += +detector.verdicts[detector.start][row] !== detector.found));
    const facets = {
      mechanism: detector.mechanisms.map((each) => [each.code, each.name, each.colour]),
      label: [...new Set(detector.label)].sort((a, b) => missed[b] - missed[a]).map((code) => [code, detector.classes[code]]),
      size: [...new Set(detector.size)].sort().map((code) => [code, detector.sizes[code]]),
    };
    for (const [facet, entries] of Object.entries(facets)) {
      find(`[data-facet=${facet}]`).replaceChildren(...entries.map(([code, name, colour]) => {
        const button = press(make("button", "", "bar"), () => (chosen[facet] = chosen[facet] === code ? undefined : code));
        button.dataset.code = code;
        if (colour) button.style.setProperty("--colour", colour);
        button.append(make("span", name, "name"), make("span", "", "count"), make("span", "", "fill"));
        return button;
      }));
    }
  }

  // Each facet is counted under the choices made in the other two.
  function tally(verdicts) {
    const counts = { mechanism: {}, label: {}, size: {} };
    const rows = [];
    let misses = 0;
    for (let row = 0; row < verdicts.length; row++) {
      const own = { mechanism: +verdicts[row], label: detector.label[row], size: detector.size[row] };
      if (own.mechanism === detector.found) continue;
      misses++;
      const unmet = Object.keys(own).filter((facet) => chosen[facet] !== undefined && chosen[facet] !== own[facet]);
      if (!unmet.length) rows.push(row);
      for (const facet of unmet.length > 1 ? [] : unmet.length ? unmet : Object.keys(own)) {
        counts[facet][own[facet]] = (counts[facet][own[facet]] ?? 0) + 1;
      }
    }
    return { counts, rows, misses };
  }

  function update() {
    const step = +slider.value;
    const verdicts = detector.verdicts[step];
    const { counts, rows, misses } = tally(verdicts);
    const mechanism = (code) => detector.mechanisms.find((each) => each.code === code);
    find("output").textContent = slider.ariaValueText = detector.scores[step];
    find(".totals").textContent =
      `${count(misses)} misses of ${count(verdicts.length)} objects, and ${count(detector.false_positives[step])} false positives`;
    [...find(".detectors").children].forEach((button, index) => (button.ariaPressed = detectors[index] === detector));
    for (const [facet, found] of Object.entries(counts)) {
      const most = Math.max(1, ...Object.values(found));
      for (const button of find(`[data-facet=${facet}]`).children) {
        const code = +button.dataset.code;
        button.ariaPressed = chosen[facet] === code;
        button.children[1].textContent = count(found[code] ?? 0);
        button.children[2].style.width = `${(100 * (found[code] ?? 0)) / most}%`;
      }
    }
    const picked = mechanism(chosen.mechanism);
    find(".advice").textContent = picked ? `These ${picked.story}. ${picked.advice}` : "Choose any bar to see its misses.";

    // A picture explains the verdict at the threshold that it was drawn for, so it is shown only while that holds.
    const turn = new Map(detector.drawn.map((row, index) => [row, index]));
    const picture = (row) => verdicts[row] === detector.verdicts[detector.start][row] && held[detector.pictures[turn.get(row)]];
    const describe = (row) =>
      `${mechanism(+verdicts[row]).name}: ${detector.classes[detector.label[row]]}, ${detector.sizes[detector.size[row]]}, ` +
      `annotation ${detector.annotation[row]} in ${detector.files[detector.image[row]]}`;
    const drawn = rows.filter(picture).sort((a, b) => turn.get(a) - turn.get(b));
    const names = [picked?.name, detector.classes[chosen.label], detector.sizes[chosen.size]].filter((name) => name !== undefined);
    find(".selection span").textContent =
      `${names.join(", ") || "All misses"}: this page holds pictures of ${count(drawn.length)} of ${count(rows.length)}.`;
    find(".clear").hidden = !names.length;
    find(".gallery").replaceChildren(...drawn.slice(0, shown).map((row) => {
      const figure = make("figure");
      figure.style.setProperty("--colour", mechanism(+verdicts[row]).colour);
      figure.append(Object.assign(make("img"), { src: picture(row), alt: describe(row) }), make("figcaption", describe(row)));
      return figure;
    }));
    const listed = rows.filter((row) => !picture(row)).slice(0, 4 * Math.max(0, shown - drawn.length));
    find(".undrawn").replaceChildren(...listed.map((row) => make("li", describe(row))));
    find(".more").hidden = Math.min(shown, drawn.length) + listed.length >= rows.length;
  }

  find(".detectors").append(...detectors.map((each) => press(make("button", each.name), () => open(each))));
  press(find(".clear"), () => { chosen = {}; find(".bar").focus(); });
  find(".more").onclick = () => { shown += 2 * PAGE; update(); };
  slider.oninput = update;
  open(detectors[0]);
  update();
}

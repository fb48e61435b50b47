// Runs before the console's own scripts, since an element's listeners cannot be asked for later.
{
  const NATIVE = "a[href], button, input, select, textarea, summary";
  // The keyboard raises these on an element through the controls within it.
  const INDIRECT = { form: "submit", dialog: "close" };
  const PROPERTIES = Object.keys(HTMLElement.prototype).filter((name) => name.startsWith("on"));

  const [listen, listeners] = [EventTarget.prototype.addEventListener, new WeakMap()];
  EventTarget.prototype.addEventListener = function (type, ...rest) {
    if (this instanceof Element) listeners.set(this, [...(listeners.get(this) ?? []), type]);
    return listen.call(this, type, ...rest);
  };

  const hasHandler = (element) =>
    PROPERTIES.some((name) => element[name]) ||
    listeners.get(element)?.some((type) => type !== INDIRECT[element.localName]);

  // Tab stops once in a group of radio buttons, and the arrow keys lead on.
  const stopOf = (control) => (control.type === "radio" ? control.name : control);

  const isInView = (control) => {
    const [{ left, top, width, height }] = control.getClientRects();
    const found = document.elementFromPoint(left + width / 2, top + height / 2);
    return control.contains(found);
  };

  /** Opens the page's sections, and follows the focus until `end` is called. */
  window.beginWalk = () => {
    const all = [...(document.querySelector("dialog") ?? document.body).querySelectorAll("*")];
    // The reference's routes are all alike, and have hundreds of links.
    const closed = all.filter((each) => each.matches("details:not([open], .route)"));
    for (const section of closed) section.open = true;
    const controls = all.filter((each) => each.matches(NATIVE) && each.checkVisibility());
    const [visited, covered] = [new Set(), new Set()];

    function visit() {
      const focused = document.activeElement;
      if (focused === document.body) return;
      walk.isRound ||= visited.has(stopOf(focused));
      visited.add(stopOf(focused));
      if (focused.matches(NATIVE) && !isInView(focused)) covered.add(focused);
    }

    function end() {
      removeEventListener("keyup", visit);
      const usable = controls.filter((each) => each.isConnected && !each.disabled);
      const faults = {
        "no native control": all.filter((each) => hasHandler(each) && !each.matches(NATIVE)),
        "not reached by Tab": usable.filter((each) => !visited.has(stopOf(each))),
        "out of view with the focus": [...covered],
      };
      for (const section of closed) section.open = false;
      return Object.entries(faults).flatMap(([fault, elements]) =>
        elements.map((each) => `${fault}: ${each.outerHTML.slice(0, 150)}`),
      );
    }

    const walk = { isRound: false, end };
    addEventListener("keyup", visit);
    return walk;
  };
}

// Every element is made here, and strings only ever become text nodes, so no markup from outside is parsed.

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;

export const byId = (id) => document.getElementById(id);

/** `el("a.chip", {href, onclick}, ...children)`. Children that are null, false or "" are left out. */
export function el(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** `el` for text in any language. Most words decide the direction: `dir="auto"` would go by a name in front. */
export function prose(selector, attributes, ...children) {
  const element = el(selector, attributes, ...children);
  const words = element.textContent.match(/[\p{L}\p{M}]+/gu) ?? [];
  const fromRight = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  if (fromRight) element.dir = 2 * fromRight >= words.length ? "rtl" : "ltr";
  return element;
}

/** A name inside a line, whose direction leaves the rest alone. */
export const isolated = (text) => el("bdi", {}, text);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Redraw, and give the keyboard's place back to its element, or to the new one with the same `data-key`. */
export function keepingFocus(redraw) {
  const focused = document.activeElement;
  redraw();
  const key = focused.dataset.key;
  const heir = focused.isConnected ? focused : key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir && heir !== document.activeElement) heir.focus({ preventScroll: true });
}

export const section = (title, content) => content && el("section", {}, el("h3", {}, title), content);

export const announce = (text) => fill(byId("announcer"), text);

/** Show an error above the question, with a button if there is a way on. `null` clears it. */
export function report(error, button) {
  if (error?.name === "AbortError") return;
  if (error?.status === 401) button = el("button", { type: "button", onclick: () => location.reload() }, "Sign in");
  fill(byId("problem"), error && [el("span", {}, error.message), button]).hidden = !error;
}

/** A button for work that takes a while. It ignores a second click, and shows a failure beside itself. */
export function action(selector, label, work) {
  const failure = el("span.error.failure", { role: "alert" });
  const button = el(selector, { type: "button" }, label);
  button.onclick = async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = true;
    failure.remove();
    try {
      await work();
    } catch (error) {
      button.after(fill(failure, error.message));
    }
    button.ariaDisabled = null;
  };
  return button;
}

/** A list with a button for more. `load(offset)` gives `{items, total}`, and `first` is its first page. */
export function paged(selector, first, load, render) {
  const list = el(selector, {});
  const more = action("button.link.more", "", async () => {
    const shown = list.childElementCount;
    add(await load(shown));
    list.children[shown]?.focus();
  });
  function add({ items, total }) {
    list.append(...items.map((item) => el("li", { tabindex: -1 }, render(item))));
    more.textContent = `Show more (${(total - list.childElementCount).toLocaleString("en")} left)`;
    more.hidden = !items.length || list.childElementCount >= total;
  }
  add(first);
  return [list, more];
}

export function save(blob, name) {
  const link = el("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export function debounced(work, milliseconds = 200) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(work, milliseconds);
  };
}

/** Do `work` again and again while the page is in view. A failure is left to the next turn, which may succeed. */
export async function poll(work, milliseconds, signal) {
  for (await sleep(milliseconds); !signal?.aborted; await sleep(milliseconds)) {
    if (!document.hidden) await Promise.allSettled([work()]);
  }
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

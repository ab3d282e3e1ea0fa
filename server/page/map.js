// The explorer's canvas: its camera, and what a mouse, fingers and keys do to it.

import { el } from "./dom.js";
import { draw, hit, isSame, projected } from "./drawing.js";

const NOTHING = { entities: [], links: [] };
const CLOSEST = 48; // Pixels for the room of an entity that is mentioned once.
const CLOSEST_FIT = 32;
const FLIGHT = 450; // Milliseconds.
const SLIP = 5; // Pixels that a pointer may move in a click.
const STEPS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class MapCanvas {
  element = el("canvas", { tabindex: 0, role: "application", "aria-label": "Map. Arrow keys move it, plus and minus zoom. The list has the entities in view." });
  #camera = { x: 0, y: 0, scale: 1 };
  #scene = { base: NOTHING, lit: null, chosen: 0 };
  #whole = [0, 0, 0, 0];
  #fitted = null; // The box that the camera follows through a resize, until someone moves it.
  #pointers = new Map();
  #drawn = [];
  #pointed = [];
  #frame = 0;
  #flight = 0;
  #onmove;

  /** `onpick` gets an entity, two for a link, or none. `onmove` is called whenever another part is in view. */
  constructor({ onpick, onmove }) {
    this.#onmove = onmove;
    const canvas = this.element;
    const at = ({ offsetX, offsetY }) => [offsetX, offsetY];
    let moved = 0;

    canvas.onpointerdown = (event) => {
      if (event.button) return;
      canvas.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, at(event));
      moved = this.#pointers.size > 1 ? Infinity : 0;
    };
    canvas.onpointermove = (event) => {
      if (!this.#pointers.has(event.pointerId)) return this.pointAt(...this.#under(event));
      const [[x, y], spread] = this.#grip();
      this.#pointers.set(event.pointerId, at(event));
      const [to, wider] = this.#grip();
      moved += Math.hypot(to[0] - x, to[1] - y);
      if (moved > SLIP) this.#move(to[0] - x, to[1] - y, spread ? wider / spread : 1, to);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      if (!this.#pointers.delete(event.pointerId) || event.type !== "pointerup" || moved > SLIP) return;
      onpick(...this.#under(event));
    };
    canvas.onpointerleave = () => this.pointAt();
    canvas.onwheel = (event) => {
      event.preventDefault();
      // A pinch on a touchpad comes as small steps of the wheel, with the control key.
      this.#move(0, 0, Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002)), at(event));
    };
    canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key in STEPS) this.#move(...STEPS[event.key].map((way) => way * 80), 1);
      else if ("+=-".includes(event.key)) this.zoom(event.key === "-" ? 1 / 1.5 : 1.5);
      else return;
      event.preventDefault();
    };
    new ResizeObserver(() => {
      if (!canvas.clientWidth) return;
      if (this.#fitted) this.fit(this.#fitted, false);
      this.#paint();
      onmove();
    }).observe(canvas);
    new MutationObserver(() => this.#redraw()).observe(document.documentElement, { attributeFilter: ["style"] });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#redraw());
  }

  /** Left, top, right and bottom of what is in view. */
  get box() {
    const { x, y, scale } = this.#camera;
    const [across, down] = this.#size.map((pixels) => pixels / scale / 2);
    return [x - across, y - down, x + across, y + down];
  }

  /** Change any of `base`, `lit` and `chosen`, as `draw` takes them. */
  show(changes) {
    Object.assign(this.#scene, changes);
    this.#whole = this.#scene.base.box ?? this.#whole;
    this.#redraw();
  }

  zoom(factor) {
    this.#move(0, 0, factor);
  }

  fit(box = this.#whole, flies = true) {
    cancelAnimationFrame(this.#flight);
    this.#fitted = box;
    const [from, to, began] = [this.#camera, this.#cameraFor(box), performance.now()];
    const step = () => {
      const time = flies && !matchMedia("(prefers-reduced-motion)").matches ? Math.min((performance.now() - began) / FLIGHT, 1) : 1;
      const between = (one, other) => one + (other - one) * (1 - (1 - time) ** 3);
      this.#camera = { x: between(from.x, to.x), y: between(from.y, to.y), scale: 1 / between(1 / from.scale, 1 / to.scale) };
      this.#redraw();
      if (time < 1) this.#flight = requestAnimationFrame(step);
      else this.#onmove();
    };
    step();
  }

  /** Mark an entity, the link between two, or nothing. */
  pointAt(...entities) {
    if ([0, 1].every((at) => isSame(entities[at], this.#pointed[at]))) return;
    this.#pointed = entities;
    this.element.classList.toggle("pointing", entities.length > 0);
    this.#redraw();
  }

  get #size() {
    return [this.element.clientWidth || 1, this.element.clientHeight || 1];
  }

  #cameraFor([left, top, right, bottom]) {
    const [width, height] = this.#size.map((pixels) => pixels - Math.min(pixels / 6, 70));
    return { x: (left + right) / 2, y: (top + bottom) / 2, scale: Math.min(width / (right - left), height / (bottom - top), CLOSEST_FIT) };
  }

  /** The middle of the pointers that are down, and how far apart they are. */
  #grip() {
    const [one, other = one] = this.#pointers.values();
    return [one.map((value, axis) => (value + other[axis]) / 2), Math.hypot(one[0] - other[0], one[1] - other[1])];
  }

  /** By pixels, and then zoomed about a point on screen. Some of the map always stays in view. */
  #move(right, down, factor, about = this.#size.map((pixels) => pixels / 2)) {
    cancelAnimationFrame(this.#flight);
    const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
    const { x, y, scale: before } = this.#camera;
    const scale = clamp(before * factor, this.#cameraFor(this.#whole).scale / 2, CLOSEST);
    const shift = (axis, pixels) => (about[axis] - this.#size[axis] / 2) * (1 / before - 1 / scale) - pixels / before;
    const [left, top, end, bottom] = this.#whole;
    this.#camera = { x: clamp(x + shift(0, right), left, end), y: clamp(y + shift(1, down), top, bottom), scale };
    this.#fitted = null;
    this.#redraw();
    this.#onmove();
  }

  /** While some entities are lit, the others can be picked but their links cannot. */
  #under({ offsetX, offsetY, pointerType }) {
    const layers = this.#drawn.map((layer, depth) => (depth ? { ...layer, curves: [] } : layer));
    return layers.map((layer) => hit(layer, offsetX, offsetY, pointerType === "touch" ? 12 : 3)).find((found) => found.length) ?? [];
  }

  #redraw() {
    this.#frame ||= requestAnimationFrame(() => ((this.#frame = 0), this.#paint()));
  }

  #paint() {
    const [canvas, [width, height], ratio] = [this.element, this.#size, Math.min(devicePixelRatio, 2)];
    const pixels = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
    if (canvas.width !== pixels.width || canvas.height !== pixels.height) Object.assign(canvas, pixels);
    const context = canvas.getContext("2d");
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    const { backgroundColor: page, color: text, fontFamily: font } = getComputedStyle(canvas);
    const theme = { page, text, font, isDark: Number(/\d+/.exec(page)?.[0]) < 128 };
    const base = projected(this.#scene.base, this.#camera, width, height);
    const lit = this.#scene.lit && projected(this.#scene.lit, this.#camera, width, height, 3.5);
    this.#drawn = [lit, base].filter(Boolean);
    draw(context, { base, lit, chosen: this.#scene.chosen, pointed: this.#pointed, width, height, theme });
  }
}

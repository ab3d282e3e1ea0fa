// One frame of the explorer's map. The server has placed everything; this only paints it.

const HUES = [255, 45, 165, 320, 85, 205, 15, 135, 290, 65, 185, 350];
const MOST_ACROSS = 250; // Links between communities. More would bury the communities.
const GLOW_PIXEL = 8; // The glow is painted coarsely and stretched, which costs far less than a blur.
const BEND = 0.16;
const BUTTONS = [50, 125]; // The corner that the buttons for zooming cover.
const FEW_LINKS = 12;
const [SHORT_LINE, LONGEST_LINE] = [18, 22]; // Characters.
const PIXELS_FOR_A_LABEL = 7500;

const glow = document.createElement("canvas");
const sprites = new Map();
const widths = new Map();

function colourOf(community, isDark) {
  if (community === null) return `oklch(${isDark ? 0.58 : 0.72} 0.02 255)`;
  const round = Math.floor(community / HUES.length) % 4;
  const lightness = (isDark ? 0.74 : 0.64) + [0, 0.07, -0.06, 0.03][round];
  return `oklch(${lightness} ${0.16 - 0.025 * round} ${HUES[community % HUES.length] + 11 * round})`;
}

/** The same colour, for a style sheet. */
export const communityColour = (community) => `light-dark(${colourOf(community, false)}, ${colourOf(community, true)})`;

export const isSame = (one, other) => one?.x === other?.x && one?.y === other?.y;

const isAcross = ({ a, b }) => a.entity.community !== b.entity.community;

/** A view's entities and links in pixels. The most mentioned stay visible however far out the camera is. */
export function projected(view, { x, y, scale }, width, height, least = 1.4) {
  const most = Math.max(...view.entities.map((entity) => entity.radius), 4);
  const dots = view.entities.map((entity) => ({
    entity,
    x: (entity.x - x) * scale + width / 2,
    y: (entity.y - y) * scale + height / 2,
    size: Math.max(Math.min((entity.radius ** 0.8 * 0.76 - 0.2) * scale, 6 * entity.radius ** 0.55), least, (7 * entity.radius) / most),
    rank: entity.radius / most,
  }));
  const curves = view.links.map(([from, to]) => {
    const [a, b] = [dots[from], dots[to]].sort((one, other) => other.rank - one.rank || one.x - other.x);
    return { a, b, x: (a.x + b.x) / 2 + (b.y - a.y) * BEND, y: (a.y + b.y) / 2 - (b.x - a.x) * BEND };
  });
  let across = 0; // The strongest come first.
  return { dots, curves: curves.filter((curve) => view.named || !isAcross(curve) || across++ < MOST_ACROSS) };
}

/** The entity under a point, or else the two of a link, with `reach` pixels to spare. */
export function hit({ dots, curves }, x, y, reach) {
  const nearest = (items, distance) => {
    const distances = items.map(distance);
    const least = Math.min(...distances);
    return least <= reach ? items[distances.indexOf(least)] : null;
  };
  const toCurve = ({ a, b, ...bend }) => {
    const along = ((x - a.x) * (b.x - a.x) + (y - a.y) * (b.y - a.y)) / ((b.x - a.x) ** 2 + (b.y - a.y) ** 2);
    const at = (axis) => (1 - along) ** 2 * a[axis] + 2 * along * (1 - along) * bend[axis] + along ** 2 * b[axis];
    return along > 0 && along < 1 ? Math.hypot(at("x") - x, at("y") - y) : Infinity;
  };
  const isInLabel = ({ label }) => label && x > label[0] && y > label[1] && x < label[2] && y < label[3];
  const curve = nearest(curves, toCurve);
  // Among many links, one passes under nearly every name.
  const dot = nearest(dots, (each) => Math.hypot(each.x - x, each.y - y) - each.size) ?? ((!curve || curves.length > FEW_LINKS) && dots.find(isInLabel));
  return (dot ? [dot] : curve ? [curve.a, curve.b] : []).map(({ entity }) => entity);
}

/** `lit` stands out from `base`, and `chosen` of its first dots are ringed. `pointed` is what `hit` gave. */
export function draw(context, { base, lit, chosen, pointed, width, height, theme }) {
  const colour = (dot) => colourOf(dot.entity.community, theme.isDark);
  const isOnScreen = ({ x, y }) => x > -60 && y > -60 && x < width + 60 && y < height + 60;

  function strokeCurves(curves, alpha, lineWidth) {
    Object.assign(context, { globalAlpha: alpha, lineWidth });
    for (const [strokeStyle, own] of Map.groupBy(curves, ({ b }) => colour(b))) {
      context.strokeStyle = strokeStyle;
      // One path of many curves that cross is far slower to fill in than each alone.
      for (const { a, b, x, y } of own) {
        context.beginPath();
        context.moveTo(a.x, a.y);
        context.quadraticCurveTo(x, y, b.x, b.y);
        context.stroke();
      }
    }
  }

  function circle({ x, y }, size) {
    context.beginPath();
    context.arc(x, y, size, 0, 2 * Math.PI);
  }

  function fillDots(dots) {
    Object.assign(context, { globalAlpha: 1, lineWidth: 1, strokeStyle: theme.page });
    for (const [fillStyle, own] of Map.groupBy(dots.filter(isOnScreen).reverse(), colour)) {
      context.fillStyle = fillStyle;
      for (const dot of own) {
        circle(dot, dot.size);
        context.fill();
        if (dot.size > 4) context.stroke();
      }
    }
  }

  context.globalAlpha = 1;
  context.fillStyle = theme.page;
  context.fillRect(0, 0, width, height);
  context.globalAlpha = (theme.isDark ? 0.3 : 0.24);
  context.drawImage(glowOf(base.dots.filter(isOnScreen), colour, width, height), 0, 0, glow.width * GLOW_PIXEL, glow.height * GLOW_PIXEL);
  const curves = base.curves.filter(({ a, b }) => isOnScreen(a) || isOnScreen(b));
  strokeCurves(curves.filter(isAcross), 0.3, 0.8);
  strokeCurves(curves.filter((curve) => !isAcross(curve)), 0.5, 0.9);
  fillDots(base.dots);

  const front = lit ?? base;
  const dotOf = (entity) => [...front.dots, ...base.dots].find((dot) => isSame(dot.entity, entity)) ?? [];
  const marked = pointed.flatMap(dotOf);
  const ringed = [...new Set([...(lit?.dots.slice(0, chosen) ?? []), ...marked])];
  if (lit) {
    Object.assign(context, { globalAlpha: 0.72, fillStyle: theme.page }).fillRect(0, 0, width, height);
    const leaves = ({ a, b }) => [a, b].some((end) => lit.dots.indexOf(end) < chosen);
    strokeCurves(lit.curves.filter((curve) => !leaves(curve)), 0.25, 0.8);
    strokeCurves(lit.curves.filter(leaves), 0.8, chosen === lit.dots.length ? 3 : 1.4);
  }
  if (marked.length) strokeCurves(front.curves.filter(({ a, b }) => marked.every((dot) => dot === a || dot === b)), 1, 2);
  if (lit) fillDots(lit.dots);
  Object.assign(context, { globalAlpha: 1, lineWidth: 2, strokeStyle: theme.text });
  for (const dot of ringed) {
    circle(dot, dot.size + 2.5);
    context.stroke();
  }
  label(context, front.dots.filter(isOnScreen), ringed, { width, height, theme });
}

function glowOf(dots, colour, width, height) {
  [glow.width, glow.height] = [Math.ceil(width / GLOW_PIXEL), Math.ceil(height / GLOW_PIXEL)];
  const context = glow.getContext("2d");
  for (const dot of dots.filter(({ entity }) => entity.community !== null)) {
    const reach = (20 + 3 * dot.size) / GLOW_PIXEL;
    context.drawImage(spriteOf(colour(dot)), dot.x / GLOW_PIXEL - reach, dot.y / GLOW_PIXEL - reach, 2 * reach, 2 * reach);
  }
  return glow;
}

function spriteOf(colour) {
  if (!sprites.has(colour)) {
    const context = Object.assign(document.createElement("canvas"), { width: 32, height: 32 }).getContext("2d");
    context.fillStyle = context.createRadialGradient(16, 16, 0, 16, 16, 16);
    for (const [at, alpha] of [[0, 0.3], [0.5, 0.14], [1, 0]]) context.fillStyle.addColorStop(at, colour.replace(")", ` / ${alpha})`));
    context.fillRect(0, 0, 32, 32);
    sprites.set(colour, context.canvas);
  }
  return sprites.get(colour);
}

/** As many names as have room, the most mentioned first. Each dot is told the `label` box that it got. */
function label(context, dots, ringed, { width, height, theme }) {
  const large = dots.filter((dot) => dot.size > 5).map(({ x, y, size }) => [x - size * 0.8, y - size * 0.8, x + size * 0.8, y + size * 0.8]);
  const taken = [[width - BUTTONS[0], height - BUTTONS[1], width, height]];
  const covered = (boxes, [left, top, right, bottom]) => boxes.filter((box) => left < box[2] && right > box[0] && top < box[3] && bottom > box[1]).length;
  const isFree = (box) => box[0] > 0 && box[1] > 0 && box[2] < width && box[3] < height && !covered(taken, box);
  const others = dots.filter((dot) => !ringed.includes(dot)).sort((one, other) => other.rank - one.rank);
  // Each large community's first comes before any one's second, so that none goes unnamed.
  const firsts = new Set([...Map.groupBy(others, (dot) => dot.entity.community)].filter(([number, own]) => number !== null && (number < HUES.length || own.length > 11)).map(([, own]) => own[0]));
  const written = [];
  for (const dot of new Set([...ringed, ...firsts, ...others])) {
    if (written.length >= (width * height) / PIXELS_FOR_A_LABEL) break;
    const isRinged = ringed.includes(dot);
    const size = isRinged ? 14 : Math.round(11 + 4 * dot.rank ** 1.5);
    const leads = isRinged || firsts.has(dot) || dot.rank > 0.6;
    const font = `${leads ? 600 : 400} ${size}px ${theme.font}`;
    const lines = linesOf(dot.entity.name, isRinged ? Infinity : LONGEST_LINE);
    const across = Math.max(...lines.map((line) => widthOf(context, font, line))) / 2 + 4;
    const [down, clear] = [(lines.length * (size + 1)) / 2 + 1.5, dot.size + (isRinged ? 4 : 0)];
    const boxes = [[0, clear + down], [0, -clear - down], [clear + across, 0], [-clear - across, 0]].map(([x, y]) => [
      dot.x + x - across, dot.y + y - down, dot.x + x + across, dot.y + y + down,
    ]);
    const free = boxes.filter(isFree);
    dot.label = free.find((box) => !covered(large, box)) ?? (leads && (free.find((box) => covered(large, box) === 1) ?? (isRinged && (free[0] ?? boxes[0]))));
    if (!dot.label) continue;
    taken.push(dot.label);
    written.push(...lines.map((line, at) => [font, line, dot.label[0] + across, dot.label[1] + 2.5 + (at + 0.5) * (size + 1)]));
  }
  Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3, strokeStyle: theme.page, fillStyle: theme.text });
  for (const [font, own] of Map.groupBy(written, ([font]) => font)) {
    context.font = font;
    for (const [, ...placed] of own) {
      context.globalAlpha = 0.8;
      context.strokeText(...placed);
      context.globalAlpha = font.startsWith("400") ? 0.82 : 1;
      context.fillText(...placed);
    }
  }
}

/** A long name is broken at the space nearest its middle. */
function linesOf(name, longest) {
  const offCentre = ({ index }) => Math.abs(index - name.length / 2);
  const [space] = name.length > SHORT_LINE ? [...name.matchAll(/ /g)].sort((one, other) => offCentre(one) - offCentre(other)) : [];
  const lines = space ? [name.slice(0, space.index), name.slice(space.index + 1)] : [name];
  return lines.map((line) => (line.length > longest ? `${[...line].slice(0, longest - 1).join("")}…` : line));
}

function widthOf(context, font, text) {
  if (widths.size > 20_000) widths.clear();
  if (!widths.has(font + text)) widths.set(font + text, Object.assign(context, { font }).measureText(text).width);
  return widths.get(font + text);
}

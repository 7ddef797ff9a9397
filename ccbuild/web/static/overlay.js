// What is drawn over a photo, in the photo's own pixels.

import { svg } from "./dom.js";

export const rectangle = ([x, y, width, height]) => `M${x} ${y}h${width}v${height}H${x}z`;

export function cropMarks(size, crop) {
  if (!crop || (crop[2] === size[0] && crop[3] === size[1])) return [];
  return [
    svg("path", { class: "cut", d: rectangle([0, 0, ...size]) + rectangle(crop) }),
    svg("path", { class: "crop", d: rectangle(crop) }),
  ];
}

export function shape(size, outline, className) {
  const scale = size.map((side, axis) => side / outline.size[axis]);
  return svg("path", { class: className, d: outline.path, transform: `scale(${scale}) translate(.5 .5)` });
}

const canvas = document.createElement("canvas").getContext("2d");

/** Whether an outline holds a point, given as shares of the picture. */
export const covers = ({ path, size }, [x, y]) =>
  canvas.isPointInPath(new Path2D(path), x * size[0], y * size[1], "evenodd");

/** The lines through the patches' centres, from those of patches 1, 6, 24 and 19. */
export function chartGrid(corners) {
  const at = perspective(corners);
  const rows = [0, 1, 2, 3].map((row) => `M${at(0, row / 3)} ${at(1, row / 3)}`);
  const columns = [0, 1, 2, 3, 4, 5].map((column) => `M${at(column / 5, 0)} ${at(column / 5, 1)}`);
  return [
    svg("path", { class: "grid", d: [...rows, ...columns].join("") }),
    svg("path", { class: "first", d: `M${corners[0]}h0` }),
  ];
}

/** Return the map from the unit square to a quadrilateral (Heckbert, 1989). */
function perspective([[x0, y0], [x1, y1], [x2, y2], [x3, y3]]) {
  const [sx, sy] = [x0 - x1 + x2 - x3, y0 - y1 + y2 - y3];
  const area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2) || 1;
  const g = (sx * (y3 - y2) - sy * (x3 - x2)) / area;
  const h = (sy * (x1 - x2) - sx * (y1 - y2)) / area;
  return (u, v) => {
    const depth = g * u + h * v + 1 || 1;
    const along = (first, right, down) => ((1 - u - v) * first + u * (1 + g) * right + v * (1 + h) * down) / depth;
    return [along(x0, x1, x3), along(y0, y1, y3)];
  };
}

/** From a map's coordinates to pixels, and from pixels back to rows. */
import { median, quantile } from "d3-array";
import type { Codes, Mask, Places } from "../data/types";

/** A map. A point's place in the view is (coordinate − centre) · scale, within ±reach. */
export interface Layout extends Places {
  names: string[];
  centre: number[];
  scale: number[];
  reach: number[];
  hasUnits: boolean;
  /** If a thin tail was left out of view: how many rows that is, and the layout with them. */
  tail?: { size: number; whole: Layout };
}
export interface Camera {
  x: number;
  y: number;
  zoom: number;
  yaw: number;
  pitch: number;
}
/** Two rows of weights on (x, y, z, 1), which give a pixel's column and its row. */
export type Projection = number[];
export type Point = [number, number];

export const HOME: Camera = { x: 0, y: 0, zoom: 1, yaw: 0.5, pitch: 0.35 };

function extent(axis: Float32Array): number[] {
  let low = Number.POSITIVE_INFINITY;
  let high = Number.NEGATIVE_INFINITY;
  for (let i = 0; i < axis.length; i++) {
    if (axis[i] < low) low = axis[i];
    if (axis[i] > high) high = axis[i];
  }
  return low <= high ? [low, high] : [0, 0];
}

/** The first few placed members of each cluster, which are a fair sample of it. */
function someMembers([x, y]: Float32Array[], labels: Codes, most: number): number[][] {
  const members: number[][] = [];
  for (let i = 0; i < labels.length; i++) {
    if (labels[i] < 0) continue;
    members[labels[i]] ??= [];
    const few = members[labels[i]];
    if (few.length < most && !Number.isNaN(x[i] + y[i])) few.push(i);
  }
  return members;
}

/** The user's own columns have units of their own, so each is stretched to fill the view. */
function fitted(places: Places, names: string[], hasUnits: boolean, ends: number[][]): Layout {
  const halves = ends.map(([low, high]) => (high - low + (places.counts ? 1 : 0)) / 2);
  const scale = halves.map((half) => 1 / ((hasUnits ? half : Math.max(...halves)) || 1));
  const centre = ends.map(([low, high]) => (low + high) / 2);
  const reach = halves.map((half, a) => half * scale[a] || 0.01);
  return { ...places, names, hasUnits, centre, scale, reach };
}

/** Fits every row, unless a thin tail would then squeeze the bulk of every cluster into a corner. */
export function layoutOf(places: Places, names: string[], labels: Codes, hasUnits = false): Layout {
  const { axes } = places;
  const ends = axes.map(extent);
  const whole = fitted(places, names, hasUnits, ends);
  if (places.counts || labels.length < 1000) return whole;
  const members = someMembers(axes, labels, 1000).filter((few) => few.length);
  const bulk = axes.map((axis, a) => {
    const at = (share: number) => members.map((few) => quantile(few, share, (i) => axis[i]) ?? 0);
    const [low, high] = [Math.min(...at(0.005)), Math.max(...at(0.995))];
    const margin = 0.15 * (high - low);
    return high > low
      ? [Math.max(ends[a][0], low - margin), Math.min(ends[a][1], high + margin)]
      : ends[a];
  });
  if (bulk.every(([low, high], a) => 2 * (high - low) >= ends[a][1] - ends[a][0])) return whole;
  const isOutside = new Uint8Array(labels.length);
  axes.forEach((axis, a) => {
    const [low, high] = bulk[a];
    for (let i = 0; i < axis.length; i++) if (axis[i] < low || axis[i] > high) isOutside[i] = 1;
  });
  return {
    ...fitted(places, names, hasUnits, bulk),
    tail: { size: isOutside.reduce((a, b) => a + b), whole },
  };
}

export function projection(
  layout: Layout,
  camera: Camera,
  width: number,
  height: number,
): Projection {
  const { reach, centre, scale } = layout;
  const isSolid = reach.length === 3;
  const [yaw, pitch] = isSolid ? [camera.yaw, camera.pitch] : [0, 0];
  const fit = isSolid
    ? Math.min(width, height) / (0.85 * Math.hypot(...reach))
    : Math.min(width / reach[0], height / reach[1]);
  const unit = 0.44 * fit * camera.zoom;
  const across = [Math.cos(yaw), 0, Math.sin(yaw)];
  const down = [
    -Math.sin(pitch) * Math.sin(yaw),
    -Math.cos(pitch),
    Math.sin(pitch) * Math.cos(yaw),
  ];
  return [across, down].flatMap((direction, row) => {
    const weights = direction.map((weight, a) => weight * unit * (scale[a] ?? 0));
    const middle = row ? height / 2 + camera.y : width / 2 + camera.x;
    return [
      ...weights,
      weights.reduce((rest, weight, a) => rest - weight * (centre[a] ?? 0), middle),
    ];
  });
}

export function project(p: Projection, [x, y, z = 0]: number[]): Point {
  return [p[0] * x + p[1] * y + p[2] * z + p[3], p[4] * x + p[5] * y + p[6] * z + p[7]];
}

export const pointAt = (axes: Float32Array[], position: number) =>
  axes.map((axis) => axis[position]);

export function countUnplaced([x, y, z = x]: Float32Array[]): number {
  let count = 0;
  for (let i = 0; i < x.length; i++) if (Number.isNaN(x[i] + y[i] + z[i])) count++;
  return count;
}

/** The first points in pixels, part of the way from one view to another. */
export function blend(
  views: [Float32Array[], Projection][],
  share: number,
  count: number,
): Float32Array[] {
  const [across, down] = [new Float32Array(count), new Float32Array(count)];
  views.forEach(([[x, y, z = x], [a, b, c, d, e, f, g, h]], isTarget) => {
    const weight = isTarget ? share : 1 - share;
    for (let i = 0; i < count; i++) {
      across[i] += weight * (a * x[i] + b * y[i] + c * z[i] + d);
      down[i] += weight * (e * x[i] + f * y[i] + g * z[i] + h);
    }
  });
  return [across, down];
}

export function nearestPoint(
  [x, y, z = x]: Float32Array[],
  p: Projection,
  [px, py]: Point,
  within: number,
): number | undefined {
  const [a, b, c, d, e, f, g, h] = p;
  let best = within * within;
  let found: number | undefined;
  for (let i = 0; i < x.length && best > 0.25; i++) {
    const dx = a * x[i] + b * y[i] + c * z[i] + d - px;
    const dy = e * x[i] + f * y[i] + g * z[i] + h - py;
    if (dx * dx + dy * dy < best) [best, found] = [dx * dx + dy * dy, i];
  }
  return found;
}

/** The even-odd rule, with each point tested against just the edges that cross its pixel row. */
export function insidePolygon(
  [x, y, z = x]: Float32Array[],
  p: Projection,
  polygon: Point[],
): Mask {
  const [a, b, c, d, e, f, g, h] = p;
  const top = Math.floor(Math.min(...polygon.map((corner) => corner[1])));
  const bottom = Math.floor(Math.max(...polygon.map((corner) => corner[1]))) + 1;
  const rows: number[][] = Array.from({ length: bottom - top }, () => []);
  polygon.forEach(([x0, y0], corner) => {
    const [x1, y1] = polygon[(corner + 1) % polygon.length];
    for (let row = Math.floor(Math.min(y0, y1)); y0 !== y1 && row <= Math.max(y0, y1); row++)
      rows[row - top].push(x0, y0, y1, (x1 - x0) / (y1 - y0));
  });
  const mask = new Uint8Array(x.length);
  for (let i = 0; i < x.length; i++) {
    const py = e * x[i] + f * y[i] + g * z[i] + h;
    if (!(py >= top && py < bottom)) continue;
    const px = a * x[i] + b * y[i] + c * z[i] + d;
    const edges = rows[Math.floor(py) - top];
    for (let k = 0; k < edges.length; k += 4)
      if (
        edges[k + 1] > py !== edges[k + 2] > py &&
        px < edges[k] + (py - edges[k + 1]) * edges[k + 3]
      )
        mask[i] ^= 1;
  }
  return mask;
}

/** A cluster's member nearest to its median, so that a ring's name is on it, and its half-width. */
export function anchors({ axes, scale }: Layout, labels: Codes) {
  const found = new Map<number, { place: number[]; radius: number }>();
  someMembers(axes, labels, 400).forEach((few, cluster) => {
    if (!few.length) return;
    const middle = axes.map((axis) => median(few, (i) => axis[i]) ?? 0);
    const gap = (i: number) =>
      Math.hypot(...axes.map((axis, a) => (axis[i] - middle[a]) * scale[a]));
    const nearest = few.reduce((best, i) => (gap(i) < gap(best) ? i : best));
    found.set(cluster, { place: pointAt(axes, nearest), radius: quantile(few, 0.8, gap) ?? 0 });
  });
  return found;
}

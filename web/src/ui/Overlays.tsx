/** What lies over a map's points: clusters' names, axes, centres and the lasso. */
import { ticks } from "d3-array";
import { useMemo } from "preact/hooks";
import {
  anchors,
  type Layout,
  type Point,
  type Projection,
  pointAt,
  project,
} from "../draw/geometry";
import { useStore } from "../store";
import { figure } from "../text";
import { Swatch } from "./parts";

interface View {
  layout: Layout;
  seen: Projection;
  size: Point;
}

/** A name that would cover a larger cluster's steps aside, then shrinks to its number. */
export function Tags({ layout, seen, size }: View) {
  const store = useStore();
  const { run, labels } = store.shown.value;
  const places = useMemo(() => anchors(layout, labels), [layout, labels]);
  const taken: number[][] = [];
  const isFree = (x: number, y: number, width: number) =>
    taken.every(([tx, ty, tw]) => Math.abs(tx - x) > (tw + width) / 2 || Math.abs(ty - y) > 23);
  return (
    <>
      {[...run.clusters]
        .sort((a, b) => b.size - a.size)
        .slice(0, 60)
        .map((cluster) => {
          const { place = [Number.NaN], radius = 0 } = places.get(cluster.id) ?? {};
          const [x, y] = project(seen, place);
          const reach = (radius * Math.abs(seen[5])) / layout.scale[1];
          if (!(x > 0 && x < size[0] && y > 0 && y < size[1])) return null;
          for (const text of [`${cluster.id}  ${store.nameOf(cluster)}`, String(cluster.id)]) {
            const width = Math.min(230, 34 + 6.3 * text.length);
            const left = Math.max(width / 2, Math.min(size[0] - width / 2, x));
            // A small cluster would vanish under its own name.
            const shifts =
              reach < 28 ? [-reach - 17, reach + 17, -reach - 41] : [0, -24, 24, -48, 48];
            const top = shifts
              .map((shift) => y + shift)
              .find((each) => each > 12 && isFree(left, each, width));
            if (top === undefined) continue;
            taken.push([left, top, width]);
            return (
              <button
                key={cluster.id}
                type="button"
                class="tag"
                style={{ transform: `translate(${left}px, ${top}px) translate(-50%, -50%)` }}
                title={store.nameOf(cluster)}
                onClick={() => store.selectCluster(cluster)}
              >
                <Swatch colour={store.colourOf(cluster.id)} />
                <span>{text}</span>
              </button>
            );
          }
          return null;
        })}
    </>
  );
}

export function Axes({ layout: { names, hasUnits, scale }, seen, size: [width, height] }: View) {
  if (names.length === 3) {
    const ends = names.map((_, a): Point => [seen[a] / scale[a], seen[4 + a] / scale[a]]);
    const unit = 38 / (Math.hypot(...ends.map(([x]) => x)) || 1);
    return (
      <svg class="overlay" aria-hidden="true">
        {ends.map(([x, y], a) => (
          <g key={"xyz"[a]} transform={`translate(56 ${height - 56})`}>
            <line x2={x * unit} y2={y * unit} />
            <text x={x * unit * 1.2 - 3} y={y * unit * 1.2 + 4}>
              {"xyz"[a]}
            </text>
            <text x={60} y={14 * a + 14}>{`${"xyz"[a]}: ${names[a]}`}</text>
          </g>
        ))}
      </svg>
    );
  }
  const marks = (weight: number, offset: number, length: number) =>
    hasUnits && length
      ? ticks((60 - offset) / weight, (length - 40 - offset) / weight, 6).map((value) => [
          value,
          value * weight + offset,
        ])
      : [];
  return (
    <>
      <svg class="overlay" aria-hidden="true">
        {marks(seen[0], seen[3], width).map(([value, x]) => (
          <text key={value} x={x} y={height - 26} text-anchor="middle">
            {figure(value, 6)}
          </text>
        ))}
        {marks(seen[5], seen[7], height).map(([value, y]) => (
          <text key={value} x={26} y={y + 4}>
            {figure(value, 6)}
          </text>
        ))}
      </svg>
      <span class="axis across">{names[0]}</span>
      <span class="axis up">{names[1]}</span>
    </>
  );
}

interface MarksProps {
  seen: Projection;
  axes: Float32Array[];
  lasso?: Point[];
  centres?: Float32Array[];
  ringed: (number | undefined)[];
}

export function Marks({ seen, axes, lasso, centres, ringed }: MarksProps) {
  const store = useStore();
  const near = store.selection.value?.order ?? [];
  return (
    <svg class="overlay" aria-hidden="true">
      {lasso && <polygon class="lasso" points={lasso.join(" ")} />}
      {[...new Set([...ringed, ...(ringed.length ? near : [])])].map((position) => {
        const [x, y] = project(
          seen,
          position === undefined ? [Number.NaN] : pointAt(axes, position),
        );
        return Number.isNaN(x) ? null : (
          <circle
            key={position}
            class="ring"
            cx={x}
            cy={y}
            r={ringed.includes(position) ? 7 : 3.5}
          />
        );
      })}
      {centres &&
        [...centres[0].keys()].map((cluster) => {
          const [x, y] = project(seen, pointAt(centres, cluster));
          return (
            <circle
              key={cluster}
              class="centre"
              r={8}
              fill={store.colourOf(cluster)}
              style={{ transform: `translate(${x}px, ${y}px)` }}
            />
          );
        })}
    </svg>
  );
}

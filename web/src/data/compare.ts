/** What sets a selection apart, for the offline page, where there is no Python to ask. */
import { sum } from "d3-array";
import type { Categories, Column, Comparison, Difference, Mask, Measure, Span } from "./types";

const NEITHER = 2;

export function binOf(value: number, { low, high, bins }: Span): number {
  return Math.max(0, Math.min(bins - 1, Math.floor((value - low) / ((high - low) / bins))));
}

function difference(name: string, { values, span }: Measure, sides: Uint8Array): Difference {
  const counts = [0, 1].map(() => new Array<number>(span.bins).fill(0));
  const sums = [0, 0];
  let squares = 0;
  for (let i = 0; i < sides.length; i++) {
    if (sides[i] === NEITHER || Number.isNaN(values[i])) continue;
    counts[sides[i]][binOf(values[i], span)]++;
    sums[sides[i]] += values[i] - span.low;
    squares += (values[i] - span.low) ** 2;
  }
  const sizes = counts.map((bins) => sum(bins));
  const deviation = Math.sqrt(squares / sum(sizes) - (sum(sums) / sum(sizes)) ** 2);
  const [mean, otherMean] = sums.map((total, side) => span.low + total / sizes[side]);
  return {
    name,
    mean,
    otherMean,
    effect: (mean - otherMean) / deviation,
    span,
    counts: counts[0],
    otherCounts: counts[1],
  };
}

function commoner(name: string, { codes, names }: Categories, sides: Uint8Array) {
  const counts = [0, 1].map(() => new Array<number>(names.length).fill(0));
  for (let i = 0; i < sides.length; i++)
    if (sides[i] !== NEITHER && codes[i] >= 0) counts[sides[i]][codes[i]]++;
  const [size, otherSize] = counts.map((each) => sum(each));
  return names.flatMap((value, v) => {
    const [share, otherShare] = [counts[0][v] / size, counts[1][v] / otherSize];
    const pooled = (counts[0][v] + counts[1][v]) / (size + otherSize);
    const error = Math.sqrt(pooled * (1 - pooled) * (1 / size + 1 / otherSize));
    return share - otherShare >= Math.max(0.08, 2 * error)
      ? [{ name, value, share, otherShare }]
      : [];
  });
}

export function compareColumns(
  columns: [string, Column][],
  inside: Mask,
  second?: Mask,
): Comparison {
  const sides = inside.map((isIn, i) => (isIn ? 0 : !second || second[i] ? 1 : NEITHER));
  const [size, otherSize] = [0, 1].map((side) => sum(sides, (each) => Number(each === side)));
  return {
    size,
    otherSize,
    name: "",
    rule: null,
    columns: columns
      .flatMap(([name, column]) =>
        column.kind === "number" ? [difference(name, column, sides)] : [],
      )
      .filter(({ effect }) => Number.isFinite(effect))
      .sort((a, b) => Math.abs(b.effect) - Math.abs(a.effect))
      .slice(0, 8),
    categories: columns
      .flatMap(([name, column]) =>
        column.kind === "category" && column.distinct <= 200 ? commoner(name, column, sides) : [],
      )
      .sort((a, b) => b.share - b.otherShare - (a.share - a.otherShare))
      .slice(0, 6),
  };
}

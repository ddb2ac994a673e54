/** The key to a colouring, and the controls for a method's steps. */
import { range } from "d3-array";
import { useEffect, useMemo, useState } from "preact/hooks";
import { binOf } from "../data/compare";
import { FIRST, type Paint } from "../draw/paint";
import { useStore } from "../store";
import { whole } from "../text";
import { Histogram } from "./Histogram";
import { Swatch } from "./parts";

export function Legend() {
  const store = useStore();
  const paint = store.paint.value;
  if (!paint.title || store.film.value) return null;
  return (
    <div class="legend">
      <b>{paint.title}</b>
      {paint.ramp && <Ramp paint={paint} ramp={paint.ramp} />}
      {paint.keys.map(({ name, shade, count }) => (
        <button
          key={shade}
          type="button"
          onClick={() =>
            store.selectWhere(`${paint.title}: ${name}`, (i) => paint.shades[i] === shade)
          }
        >
          <Swatch colour={paint.colours[shade]} />
          <span>{name}</span>
          <small>{whole(count)}</small>
        </button>
      ))}
    </div>
  );
}

function Ramp({
  paint,
  ramp: { low, high, measure },
}: {
  paint: Paint;
  ramp: NonNullable<Paint["ramp"]>;
}) {
  const { values, span } = measure;
  const counts = useMemo(() => {
    const bins = new Array<number>(span.bins).fill(0);
    for (let i = 0; i < values.length; i++)
      if (!Number.isNaN(values[i])) bins[binOf(values[i], span)]++;
    return bins;
  }, [values, span]);
  const ramp = paint.colours.slice(FIRST);
  const colours = range(span.bins).map(
    (bin) => ramp[Math.round((bin / Math.max(1, span.bins - 1)) * (ramp.length - 1))],
  );
  return (
    <>
      <Histogram
        name={paint.title}
        span={span}
        counts={counts}
        colours={colours}
        measure={async () => measure}
      />
      <div class="ramp">
        {colours.map((colour) => (
          <i key={colour} style={{ background: colour }} />
        ))}
      </div>
      <div class="ends">
        <small>{low}</small>
        <small>{high}</small>
      </div>
    </>
  );
}

export function Player() {
  const { film: playing } = useStore();
  const [isPaused, setPaused] = useState(false);
  const now = playing.value;
  useEffect(() => {
    if (!now || isPaused || now.frame + 1 >= now.film.frames.length) return;
    const timer = setTimeout(
      () => (playing.value = { ...now, frame: now.frame + 1 }),
      Math.max(130, Math.min(1000, 7000 / now.film.frames.length)),
    );
    return () => clearTimeout(timer);
  }, [now, isPaused, playing]);
  if (!now) return null;
  const { film, frame } = now;
  const isOver = frame + 1 === film.frames.length;
  return (
    <div class="toast player">
      <button
        type="button"
        onClick={() => {
          if (isOver) playing.value = { film, frame: 0 };
          setPaused(!isOver && !isPaused);
        }}
      >
        {isOver ? "Replay" : isPaused ? "Play" : "Pause"}
      </button>
      <input
        type="range"
        aria-label="Step"
        min={0}
        max={film.frames.length - 1}
        value={frame}
        onInput={(event) => {
          setPaused(true);
          playing.value = { film, frame: event.currentTarget.valueAsNumber };
        }}
      />
      <span>{film.frames[frame].caption}</span>
      <button type="button" onClick={() => (playing.value = undefined)}>
        Close
      </button>
    </div>
  );
}

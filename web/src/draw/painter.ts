/** When to draw what: a fair prefix of the points while the view moves, and all of them at rest. */
import { blend } from "./geometry";
import { type Picture, Raster } from "./raster";

const FRAME_MS = 14;
const REST_MS = 110;
const MORPH_MS = 700;
const FEWEST = 100_000;

export class Painter {
  private readonly raster = new Raster();
  private picture?: Picture;
  private morph?: { from: Picture; start: number };
  private size = [1, 1];
  private affordable = 400_000;
  private frame = 0;
  private rest = 0;
  private isAtRest = true;

  /** `onDrawn` hears how many points each frame held, and whether the view is at rest. */
  constructor(
    private readonly canvas: HTMLCanvasElement,
    private readonly onDrawn: (count: number, isAtRest: boolean) => void,
  ) {}

  show(picture: Picture, size: number[], change: "moved" | "morphed" | "other"): void {
    const from = this.picture;
    const mayMorph =
      from?.axes[0].length === picture.axes[0].length &&
      !matchMedia("(prefers-reduced-motion)").matches;
    if (change === "morphed" && from && mayMorph) this.morph = { from, start: performance.now() };
    [this.picture, this.size] = [picture, size];
    this.request(change !== "moved");
  }

  stop(): void {
    cancelAnimationFrame(this.frame);
    clearTimeout(this.rest);
  }

  private request(isAtRest: boolean): void {
    clearTimeout(this.rest);
    this.isAtRest = isAtRest;
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw(this.isAtRest && !this.morph);
    });
  }

  private draw(isAtRest: boolean): void {
    const context = this.canvas.getContext("2d", { alpha: false });
    if (!this.picture || !context) return;
    const [start, all] = [performance.now(), this.picture.axes[0].length];
    const count = isAtRest ? all : Math.min(all, this.affordable);
    const ratio = isAtRest || all < 3000 ? Math.min(2, devicePixelRatio) : 1;
    const [width, height] = this.size.map((length) => Math.max(1, Math.round(length * ratio)));
    if (this.canvas.width !== width || this.canvas.height !== height)
      Object.assign(this.canvas, { width, height });
    this.raster.draw(context, this.morphed(this.picture, start, count), count, ratio);
    this.onDrawn(count, isAtRest);
    if (isAtRest) return;
    const speedUp = Math.min(1.2, Math.max(0.6, FRAME_MS / (performance.now() - start)));
    this.affordable = Math.max(FEWEST, Math.round(count * speedUp));
    if (this.morph) this.request(false);
    else this.rest = window.setTimeout(() => this.request(true), REST_MS);
  }

  private morphed(picture: Picture, now: number, count: number): Picture {
    if (this.morph && now >= this.morph.start + MORPH_MS) this.morph = undefined;
    if (!this.morph) return picture;
    const [from, t] = [this.morph.from, (now - this.morph.start) / MORPH_MS];
    const axes = blend(
      [
        [from.axes, from.projection],
        [picture.axes, picture.projection],
      ],
      t * t * (3 - 2 * t),
      count,
    );
    return { ...picture, axes, projection: [1, 0, 0, 0, 0, 1, 0, 0] };
  }
}

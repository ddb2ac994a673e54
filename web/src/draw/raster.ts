/** Drawing points without a GPU: binned into pixels, with their mean colour, shaded by density. */
import { max, quantile } from "d3-array";
import { rgb } from "d3-color";
import type { Projection } from "./geometry";
import { channels, type Paint, RECEDED } from "./paint";

export interface Picture {
  axes: Float32Array[];
  counts?: Uint32Array;
  projection: Projection;
  paint: Paint;
  paper: string;
}

const MOST_MARKERS = 3000;
const CROWDED = 400_000; // past this many points in view, each is one pixel
const FULL = 8; // the weight of a point that covers its whole pixel
const EDGE = 8; // spare pixels round the picture, so that dots need no clipping

/** About how many points are in view, from the first few. */
function inView(
  { axes: [x, y, z = x], projection: [a, b, c, d, e, f, g, h] }: Picture,
  width: number,
  height: number,
): number {
  const tried = Math.min(x.length, 50_000);
  let seen = 0;
  for (let i = 0; i < tried; i++) {
    const px = a * x[i] + b * y[i] + c * z[i] + d;
    const py = e * x[i] + f * y[i] + g * z[i] + h;
    if (px >= 0 && px < width && py >= 0 && py < height) seen++;
  }
  return (seen * x.length) / tried;
}

/** A round, soft-edged dot, as pairs of an offset and a weight. */
function dot(radius: number, stride: number): Int32Array {
  const pairs = [];
  for (let row = -EDGE + 1; row < EDGE; row++)
    for (let column = -EDGE + 1; column < EDGE; column++) {
      const weight = Math.round(FULL * Math.min(1, radius + 0.5 - Math.hypot(row, column)));
      if (weight > 0) pairs.push(row * stride + column, weight);
    }
  return Int32Array.from(pairs);
}

export class Raster {
  private sums = new Uint32Array(0); // for each pixel: weight, red, green, blue
  private receded = new Uint32Array(0);
  private unit = 1; // the weight of one point in the sums
  private image = new ImageData(1, 1);

  /** Draws the first `count` points, with `ratio` pixels to each of the projection's. */
  draw(context: CanvasRenderingContext2D, picture: Picture, count: number, ratio: number): void {
    const { width, height } = context.canvas;
    const scaled = { ...picture, projection: picture.projection.map((weight) => weight * ratio) };
    const seen = inView(scaled, width, height);
    if (picture.counts || seen <= MOST_MARKERS) {
      context.fillStyle = picture.paper;
      context.fillRect(0, 0, width, height);
      if (picture.counts) drawCells(context, scaled, picture.counts);
      else
        drawMarkers(
          context,
          scaled,
          count,
          ratio * Math.min(5, Math.max(2.6, 19 / (seen + 1) ** 0.25)),
        );
      return;
    }
    this.clear(width, height);
    const radius =
      seen > CROWDED ? 0.5 : Math.min(EDGE - 1, ratio * Math.min(2.4, 34 / seen ** 0.31));
    this.bin(scaled, count, dot(Math.max(0.5, radius), width + 2 * EDGE));
    this.shade(picture, seen);
    context.putImageData(this.image, 0, 0);
  }

  private clear(width: number, height: number): void {
    if (this.image.width !== width || this.image.height !== height) {
      this.image = new ImageData(width, height);
      this.receded = new Uint32Array((width + 2 * EDGE) * (height + 2 * EDGE));
      this.sums = new Uint32Array(4 * this.receded.length);
    } else {
      this.sums.fill(0);
      this.receded.fill(0);
    }
  }

  private bin(
    { axes: [x, y, z = x], projection, paint }: Picture,
    count: number,
    stamp: Int32Array,
  ): void {
    const [a, b, c, d, e, f, g, h] = projection;
    const {
      sums,
      receded,
      image: { width, height },
    } = this;
    const [shades, colours, stride] = [paint.shades, channels(paint.colours), width + 2 * EDGE];
    if (stamp.length === 2) stamp[1] = 1; // so that the sums of 16 million points fit one pixel
    for (let i = 0; i < count; i++) {
      const px = a * x[i] + b * y[i] + c * z[i] + d;
      const py = e * x[i] + f * y[i] + g * z[i] + h;
      if (!(px >= 0 && px < width && py >= 0 && py < height)) continue;
      const pixel = ((py | 0) + EDGE) * stride + (px | 0) + EDGE;
      const shade = shades[i] << 2;
      for (let k = 0; k < stamp.length; k += 2) {
        const weight = stamp[k + 1];
        if (shade === 0) {
          receded[pixel + stamp[k]] += weight;
          continue;
        }
        const at = (pixel + stamp[k]) << 2;
        sums[at] += weight;
        sums[at + 1] += weight * colours[shade];
        sums[at + 2] += weight * colours[shade + 1];
        sums[at + 3] += weight * colours[shade + 2];
      }
    }
    this.unit = stamp.length === 2 ? 1 : FULL;
  }

  /** Opacity, out of 256, for each weight: a lone point shows, and the densest parts are solid. */
  private opacities(seen: number): Uint16Array {
    const some = [];
    for (let pixel = 0; pixel < this.receded.length; pixel += 53) {
      const weight = this.sums[4 * pixel] + this.receded[pixel];
      if (weight) some.push(weight);
    }
    const top = Math.min(60_000, Math.max(3 * this.unit, Math.ceil(quantile(some, 0.99) ?? 0)));
    const lone = seen > CROWDED ? 0.4 : 0.55;
    return Uint16Array.from({ length: top + 1 }, (_, weight) => {
      const points = weight / this.unit;
      return (
        256 *
        (points < 1
          ? lone * points
          : lone + ((1 - lone) * Math.log(points)) / Math.log(top / this.unit))
      );
    });
  }

  private shade({ paint, paper }: Picture, seen: number): void {
    const {
      sums,
      receded,
      image: { width, height, data },
    } = this;
    const [pixels, opacity] = [new Int32Array(data.buffer), this.opacities(seen)];
    const top = opacity.length - 1;
    const { r: r0, g: g0, b: b0 } = rgb(paper);
    const grey = rgb(paint.colours[RECEDED]);
    pixels.fill((255 << 24) | (b0 << 16) | (g0 << 8) | r0);
    for (let row = 0; row < height; row++) {
      let pixel = (row + EDGE) * (width + 2 * EDGE) + EDGE;
      for (let out = row * width, end = out + width; out < end; out++, pixel++) {
        const weight = sums[4 * pixel];
        const behind = receded[pixel];
        if ((weight | behind) === 0) continue;
        const back = opacity[Math.min(behind, top)];
        let r = r0 + (((grey.r - r0) * back) >> 8);
        let g = g0 + (((grey.g - g0) * back) >> 8);
        let b = b0 + (((grey.b - b0) * back) >> 8);
        if (weight) {
          const front = opacity[Math.min(weight, top)];
          const each = 1 / weight;
          r += ((sums[4 * pixel + 1] * each - r) * front) >> 8;
          g += ((sums[4 * pixel + 2] * each - g) * front) >> 8;
          b += ((sums[4 * pixel + 3] * each - b) * front) >> 8;
        }
        pixels[out] = (255 << 24) | (b << 16) | (g << 8) | r;
      }
    }
  }
}

function drawMarkers(
  context: CanvasRenderingContext2D,
  picture: Picture,
  count: number,
  radius: number,
): void {
  const {
    axes: [x, y, z = x],
    projection: [a, b, c, d, e, f, g, h],
    paint,
  } = picture;
  const { width, height } = context.canvas;
  const layers: number[][] = [[], []];
  for (let i = 0; i < count; i++) {
    const px = a * x[i] + b * y[i] + c * z[i] + d;
    const py = e * x[i] + f * y[i] + g * z[i] + h;
    if (px >= 0 && px < width && py >= 0 && py < height)
      layers[paint.shades[i] ? 1 : 0].push(px, py, paint.shades[i]);
  }
  context.globalAlpha = 0.75;
  for (const layer of layers)
    for (let k = 0; k < layer.length; k += 3) {
      context.fillStyle = paint.colours[layer[k + 2]];
      context.beginPath();
      context.arc(layer[k], layer[k + 1], radius, 0, 2 * Math.PI);
      context.fill();
    }
  context.globalAlpha = 1;
}

function drawCells(
  context: CanvasRenderingContext2D,
  { axes: [x, y], projection: p, paint }: Picture,
  counts: Uint32Array,
): void {
  const [most, side] = [max(counts) ?? 1, p[0]];
  counts.forEach((count, i) => {
    context.globalAlpha = 0.25 + 0.75 * Math.sqrt(count / most);
    context.fillStyle = paint.colours[paint.shades[i]];
    context.fillRect(
      p[0] * x[i] + p[3] - 0.47 * side,
      p[5] * y[i] + p[7] - 0.47 * side,
      0.94 * side,
      0.94 * side,
    );
  });
  context.globalAlpha = 1;
}

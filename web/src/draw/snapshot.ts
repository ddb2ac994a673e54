/** The maps as a PNG, with their names and legend drawn where the page shows them. */
import { saveFile } from "../text";

export function savePicture(maps: HTMLElement): void {
  const [box, ratio] = [maps.getBoundingClientRect(), 2];
  const canvas = Object.assign(document.createElement("canvas"), {
    width: box.width * ratio,
    height: box.height * ratio,
  });
  const context = canvas.getContext("2d") as CanvasRenderingContext2D;
  context.scale(ratio, ratio);
  context.textBaseline = "middle";
  for (const element of maps.querySelectorAll<HTMLElement>(
    "canvas, .tag, .tag *, .legend, .legend *, .axis",
  )) {
    const { x, y, width, height } = element.getBoundingClientRect();
    const style = getComputedStyle(element);
    const place = [x - box.x, y - box.y, width, height] as const;
    context.fillStyle = style.backgroundColor;
    context.beginPath();
    context.roundRect(...place, Number.parseFloat(style.borderRadius) || 0);
    context.fill();
    if (element instanceof HTMLCanvasElement) context.drawImage(element, ...place);
    if (element.children.length || !element.textContent) continue;
    context.save();
    context.clip();
    Object.assign(context, {
      fillStyle: style.color,
      font: `${style.fontWeight} ${style.fontSize} ${style.fontFamily}`,
    });
    const isUpright = style.writingMode.startsWith("vertical");
    context.translate(
      place[0] + (isUpright ? width / 2 : 0),
      place[1] + (isUpright ? height : height / 2),
    );
    context.rotate(isUpright ? -Math.PI / 2 : 0);
    context.fillText(element.textContent, 0, 0);
    context.restore();
  }
  canvas.toBlob((blob) => blob && saveFile("map.png", blob));
}

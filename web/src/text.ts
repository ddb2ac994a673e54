/** Numbers as words, and files for the user. */
import { format } from "d3-format";

export const whole = format(",");
export const counted = (count: number, noun: string) =>
  `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text: string) => text[0].toUpperCase() + text.slice(1);

export function figure(value: number, digits = 3): string {
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e15)) return format(`.${digits}~g`)(value);
  return format(size >= 1e4 ? ",.0f" : size >= 10 ** digits ? ".0f" : `.${digits}~r`)(value);
}

export function percent(share: number): string {
  if (share > 0 && share < 0.005) return "<1%";
  return share >= 0.995 && share < 1 ? ">99%" : `${Math.round(100 * share)}%`;
}

export const dateText = (time: number) =>
  new Date(time)
    .toISOString()
    .replace("T", " ")
    .replace(/( 00:00:00)?\.000Z$|Z$/, "");

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
export function csvCell(cell: string | null): string {
  const text = cell ?? "";
  const runs = /^([\t\r]|\s*[=+\-@＝＋－＠])/.test(text) && !/^[+-][\d.]+(e[+-]?\d+)?$/.test(text);
  return runs || /[",\r\n]/.test(text) ? `"${runs ? "'" : ""}${text.replaceAll('"', '""')}"` : text;
}

export function saveFile(name: string, content: Blob | string): void {
  const href = typeof content === "string" ? content : URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

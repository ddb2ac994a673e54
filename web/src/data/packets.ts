/** Reading packets (see packets.py), and selections as bits. */
import type { Column, Mask, PackedColumn } from "./types";

const ARRAYS = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  uint8: Uint8Array,
  uint32: Uint32Array,
  float32: Float32Array,
  float64: Float64Array,
};

export function unpack<Content>(buffer: ArrayBuffer): Content {
  const length = new DataView(buffer).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, length)), (_, value) => {
    if (!Array.isArray(value?.$array)) return value;
    const [type, offset, count] = value.$array as [keyof typeof ARRAYS, number, number];
    return new ARRAYS[type](buffer, 4 + length + offset, count);
  });
}

export function replyIn<Reply>(buffer: ArrayBuffer): Reply {
  const { reply, error } = unpack<{ reply: Reply; error?: string }>(buffer);
  if (error) throw new Error(error);
  return reply;
}

export function toBits(mask: Mask): Uint8Array<ArrayBuffer> {
  const bits = new Uint8Array(Math.ceil(mask.length / 8));
  for (let i = 0; i < mask.length; i++) bits[i >> 3] |= mask[i] << (i & 7);
  return bits;
}

export function maskWhere(size: number, test: (position: number) => boolean): Mask {
  const mask = new Uint8Array(size);
  for (let i = 0; i < size; i++) mask[i] = test(i) ? 1 : 0;
  return mask;
}

export const fromBits = (bits: Uint8Array, size: number) =>
  maskWhere(size, (i) => ((bits[i >> 3] >> (i & 7)) & 1) === 1);

/** Numbers that were sent as whole numbers and a divisor become floats again. */
export function widened(column: PackedColumn): Column {
  if (column.kind === "category" || !column.divisor) return column;
  const { values: whole, divisor, blank } = column;
  const values = new Float64Array(whole.length);
  for (let i = 0; i < whole.length; i++)
    values[i] = whole[i] === blank ? Number.NaN : whole[i] / divisor;
  return { kind: column.kind, span: column.span, values };
}

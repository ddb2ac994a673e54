/** Small pieces that several panels use. */
import { useEffect, useState } from "preact/hooks";
import { useStore } from "../store";

/** The latest answer to a question, which is asked again when `inputs` change. */
export function useAnswer<Answer>(
  ask: () => Promise<Answer> | undefined,
  inputs: unknown[],
): Answer | undefined {
  const store = useStore();
  const [answer, setAnswer] = useState<Answer>();
  useEffect(() => {
    let isWanted = true;
    store.attempt(Promise.resolve(ask()).then((found) => isWanted && setAnswer(found)));
    return () => {
      isWanted = false;
    };
  }, inputs);
  return answer;
}

export const Swatch = ({ colour }: { colour: string }) => (
  <i class="swatch" style={{ background: colour }} />
);

interface ChoiceProps {
  label: string;
  value: string;
  options: [string, string][];
  onChange(value: string): void;
}

export function Choice({ label, value, options, onChange }: ChoiceProps) {
  return (
    <label>
      <span>{label}</span>
      <select
        aria-label={label}
        value={value}
        onChange={(event) => onChange(event.currentTarget.value)}
      >
        {options.map(([key, text]) => (
          <option key={key} value={key}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

export function Facts({ facts }: { facts: [string, string][] }) {
  return (
    <dl>
      {facts.flatMap(([name, text]) => [
        <dt key={`t${name}`}>{name}</dt>,
        <dd key={`d${name}`}>{text}</dd>,
      ])}
    </dl>
  );
}

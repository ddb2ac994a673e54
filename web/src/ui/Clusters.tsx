/** The result in words: its clusters, the evidence for their number, and every decision. */
import { group } from "d3-array";
import type { Evidence } from "../data/types";
import { useStore } from "../store";
import { capital, counted, percent } from "../text";
import { Facts, Swatch } from "./parts";

const MOST_CARDS = 300;

export function Clusters() {
  const store = useStore();
  const run = store.run.value;
  return (
    <>
      {run.remarks.map((remark) => (
        <p key={remark} class="remark">
          {remark}
        </p>
      ))}
      {run.clusters.slice(0, MOST_CARDS).map((cluster) => (
        <article key={cluster.id} class="cluster">
          <div class="title">
            <Swatch colour={store.colourOf(cluster.id)} />
            <small>{cluster.id}</small>
            <input
              aria-label={`Name of cluster ${cluster.id}`}
              title="Click to rename"
              maxLength={200}
              key={store.nameOf(cluster)}
              defaultValue={store.nameOf(cluster)}
              onChange={(event) =>
                store.attempt(
                  store.rename(cluster.id, event.currentTarget.value.trim() || cluster.name),
                )
              }
            />
            <button
              type="button"
              aria-label={`Select cluster ${cluster.id}`}
              onClick={() => store.selectCluster(cluster)}
            >
              Select
            </button>
          </div>
          <div class="bars">
            <i
              style={{ width: `${100 * cluster.share}%`, background: store.colourOf(cluster.id) }}
            />
          </div>
          <details open={run.clusters.length <= 4}>
            <summary>
              {counted(cluster.size, "row")}, {percent(cluster.share)}
            </summary>
            <Facts facts={Object.entries(cluster.facts)} />
          </details>
        </article>
      ))}
      {run.clusters.length > MOST_CARDS && (
        <p class="hint">
          These are the first {MOST_CARDS} clusters. summary.json describes them all.
        </p>
      )}
    </>
  );
}

export function EvidenceChart({
  evidence,
  onPick,
}: {
  evidence: Evidence;
  onPick?(method: string, count: number): void;
}) {
  const run = useStore().run.value;
  const top = Math.max(...evidence.candidates.map(({ score }) => score), 1e-9);
  return (
    <>
      <p>{evidence.reason}</p>
      {[...group(evidence.candidates, ({ methodName }) => methodName)].map(([name, tried]) => (
        <div key={name}>
          <small>
            {capital(name)}: the score of each count, on {counted(evidence.sampleSize, "row")}
          </small>
          <div class="evidence">
            {tried
              .sort((a, b) => a.count - b.count)
              .map(({ method, count, score }) => (
                <button
                  key={count}
                  type="button"
                  title={`${count} clusters: ${score.toFixed(2)}`}
                  disabled={!onPick}
                  aria-pressed={method === run.method && count === run.clusters.length}
                  onClick={() => onPick?.(method, count)}
                >
                  {tried.length <= 12 && <small>{score.toFixed(2)}</small>}
                  <i style={{ height: `${Math.max(1, (46 * score) / top)}px` }} />
                  {count}
                </button>
              ))}
          </div>
        </div>
      ))}
    </>
  );
}

export function Summary() {
  const run = useStore().run.value;
  return (
    <>
      <h2>{run.headline}</h2>
      {run.command && (
        <section>
          <h3>To reproduce this</h3>
          {run.isPart && <p>Export the selection as Parquet first.</p>}
          <pre class="command">{run.command}</pre>
        </section>
      )}
      {Object.entries(run.sections).map(([heading, lines]) => (
        <section key={heading}>
          <h3>{heading}</h3>
          {lines.map((line) => (
            <p key={line}>{line}</p>
          ))}
        </section>
      ))}
      {run.evidence && (
        <section>
          <h3>How many clusters?</h3>
          <EvidenceChart evidence={run.evidence} />
        </section>
      )}
      {run.columnTable && (
        <details>
          <summary>Every column</summary>
          <Facts
            facts={run.columnTable
              .slice(1)
              .map(([name, type, role, missing, , why]) => [
                name,
                `${type}, ${role}: ${why}; ${missing} missing`,
              ])}
          />
        </details>
      )}
    </>
  );
}

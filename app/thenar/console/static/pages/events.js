// The page Events: who was recognised where and when, as it happens, and the setting that records it.

import { get, patch, pathOf } from "../api.js";
import { ask } from "../dialog.js";
import { badge, box, button, element, field, fill, hint, title } from "../dom.js";
import { Listing, moment, paged } from "../listing.js";
import { action, announce } from "../notice.js";
import { keyName, userLink } from "../people.js";
import { counted, figure } from "../words.js";

const USUAL_DAYS = 30;
const LONGEST_DAYS = 3650;

function outcomeOf({ outcome, route }) {
  if (outcome === "match") return badge(route === "verify" ? "Verified" : "Recognised", "good");
  return outcome === "suspended" ? badge("Suspended", "warn") : badge("No match", "bad");
}

/** The events of a gallery, or of one of its users: newest first, and kept up to date. */
export function eventList({ gallery, user_id }, signal) {
  const list = new Listing({
    source: paged("events"),
    columns: {
      Time: (event) => moment(event.at),
      ...(!user_id && { User: (event) => event.user_id && userLink(event) }),
      Outcome: outcomeOf,
      Score: (event) => event.score !== null && figure(event.score),
      Key: keyName,
    },
    signal,
  });
  list.show({ gallery, user_id, order: "newest" }, "No event has been recorded.");
  list.follow();
  return list;
}

export async function eventsPage({ gallery: { name }, signal }) {
  const path = pathOf("galleries", name);
  let { keep_events_days: days } = await get(path, {}, signal);
  const list = eventList({ gallery: name }, signal);
  const state = hint();
  const change = button("", action(keep));
  const stop = button("Stop recording", action(stopRecording), { className: "quiet danger" });

  function draw() {
    const off = "Recording is off: nothing is kept of who was recognised, where or when.";
    fill(state, days ? `Events are kept for ${counted(days, "day")}. New ones appear here as they happen.` : off);
    fill(change, days ? "Change how long" : "Start recording");
    stop.hidden = !days;
  }

  async function set(wanted) {
    days = (await patch(path, { keep_events_days: wanted })).keep_events_days;
    announce(days ? `${name} keeps events for ${counted(days, "day")}.` : `${name} no longer records events.`);
    draw();
    list.refresh();
  }

  function keep() {
    const input = element("input", {
      type: "number",
      min: 1,
      max: LONGEST_DAYS,
      value: days ?? USUAL_DAYS,
      required: true,
    });
    const body = [
      field("Days to keep", input),
      hint("Older events are erased. Events show people's movements: tell them."),
    ];
    return ask({
      question: `Record events in ${name}`,
      body,
      verb: "Save",
      run: () => set(input.valueAsNumber),
      signal,
    });
  }

  async function stopRecording() {
    const body = hint("All the events that it has recorded are erased for good.");
    const question = `Stop recording in ${name}?`;
    if (await ask({ question, body, verb: "Stop and erase", danger: true, run: () => set(null), signal }))
      change.focus();
  }

  draw();
  return [title("Events"), state, box("row fields", change, stop), list.node];
}

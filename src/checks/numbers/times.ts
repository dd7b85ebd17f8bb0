/** Times of day: `14:30`, `14h30`, `14時30分` and `2:30 pm` are one time. */
import { canonicalNumber } from "./digits.ts";
import { addReadings, type Figure, matchAt, type Passage, type Read } from "./figure.ts";
import { isLetter, type Period } from "./lexicon.ts";

const CLOCK = /^([01]?\d|2[0-4])(?:[:.]([0-5]\d))?$/;
const HOUR_WORD =
  / ?(?:h|u|uhr|uur|giờ|ч|[時时点點시]|o['’]clock|heures?|horas?|час(?:а|ов)?)(?![a-zа-я])/y;
const MINUTES = / ?([0-5]\d(?![.,:]?\d)|\d(?=[分분])|[半반])/y;

/** Nothing, unless these digits are plainly a time. `rangeStart` is the 5 of `5 to 7 pm`. */
export function readTime(
  passage: Passage,
  start: number,
  digits: string,
  rangeStart: Figure | undefined,
): Read | undefined {
  const { text } = passage;
  let [, hours, minutes] = CLOCK.exec(digits) ?? [];
  if (hours === undefined) return undefined;
  let end = start + digits.length;
  const [word] = matchAt(text, end, HOUR_WORD) ?? [];
  const more = word && !minutes ? matchAt(text, end + word.length, MINUTES) : null;
  if (word && more?.[1]) {
    minutes = /\d/.test(more[1]) ? more[1].padStart(2, "0") : "30";
    end += word.length + more[0].length;
  }
  const hour = Number(hours);
  const times = hour <= 12 ? timesOf(passage, hour, minutes, start, end) : [];
  if (times.length === 0 && !more && !digits.includes(":")) return undefined;

  // Some languages write 14:30 as 14.30.
  const value = canonicalNumber(hours, minutes);
  const figure: Figure = { written: text.slice(start, end), value, kind: "digits" };
  if (minutes) figure.parts = [canonicalNumber(hours), canonicalNumber(minutes)];
  const [time, otherTime] = times;
  if (time !== undefined) {
    // `5 pm` is 5 or 17 to a side that names no time of day, and is never `5 am`.
    if (!otherTime) figure.value = `at:${time}`;
    addReadings(figure, value, ...times.flatMap((one) => [one, `at:${one}`, `joined:${one}`]));
    if (hour % 12 === 0)
      addReadings(
        figure,
        canonicalNumber("12", minutes),
        ...(time < "1" ? [canonicalNumber("24", minutes)] : []),
      );
    const first = Number(rangeStart?.value);
    if (rangeStart && first < 12) addReadings(rangeStart, String(Number((first + 12).toFixed(2))));
  } else if (/^0\d:/.test(digits)) {
    // `05:00` is on a 24-hour clock, and so is not `5 pm`.
    figure.value = `at:${value}`;
    addReadings(figure, value);
  }
  return { figures: [figure], end };
}

/** What an hour may be on a 24-hour clock, if a time of day stands beside it. */
export function timesOf(
  passage: Passage,
  hour: number,
  minutes: string | undefined,
  start: number,
  end: number,
): string[] {
  const period = periodAround(passage, start, end);
  const offsets = period ? { am: [0], pm: [12], either: [0, 12] }[period] : [];
  return offsets.map((offset) => canonicalNumber(String((hour % 12) + offset), minutes));
}

function periodAround({ text, lexicon }: Passage, start: number, end: number): Period | undefined {
  const { periods, language } = lexicon;
  const [word = ""] = matchAt(text, end, HOUR_WORD) ?? [];
  const next = end + word.length;
  const after = periods.wordAt(text, next + Number(/\s/.test(text.charAt(next))));
  // German `am Montag` is not in the morning.
  if (after && !(language === "de" && text.startsWith(" am ", next))) return after.meaning;
  // One that comes first counts only where this is plainly an hour.
  if (!word && !/\d\D/.test(text.slice(start, end))) return undefined;
  const last = start - Number(text[start - 1] === " ");
  for (let at = Math.max(0, last - 12); at < last; at++) {
    const before = isLetter(text, at - 1) ? undefined : periods.wordAt(text, at);
    if (before?.end === last && !/^[ap]\.? ?m$/.test(text.slice(at, last))) return before.meaning;
  }
  return undefined;
}

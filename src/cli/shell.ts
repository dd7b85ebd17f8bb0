/** One word for a POSIX shell, whatever it holds. */
export function quote(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A command that can be pasted. */
export function commandLine(...words: string[]): string {
  return words.map(quote).join(" ");
}

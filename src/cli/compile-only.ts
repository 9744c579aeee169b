import { readProject } from "../project/load.js";
import { Connector } from "../runtime/project/connections.js";
import { compileProject, type Project, readSettings } from "../runtime/project/project.js";
import { withRemotes } from "../runtime/project/remotes.js";

/** Loads the tools and remote subgraphs too, but opens no store and asks no model. An unset variable is a warning. */
export async function compileOnly(dir: string): Promise<Project> {
  const source = readProject(dir, { unsetVariables: "warn" });
  const connector = new Connector(source.dir);
  try {
    const { settings } = await connector.connect(await readSettings(source));
    return await compileProject(await withRemotes(settings));
  } finally {
    await connector.close();
  }
}

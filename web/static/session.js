// Who is looking, and what they may do. Nobody is offered an action that would be refused.
import { createContext, useContext } from "./lib.js";

// {session, methods, theme}
export const App = createContext();

export const useSession = () => useContext(App).session;

// With `of`, a run or study, only its owner and the admin may. With `code`, it takes the right to run code.
export const mayChange = (session, of, code = false) =>
  session.role === "write" && (!of || session.admin || session.name === of.owner) && (!code || session.run_code);

export const Writer = ({ of, code, children }) => (mayChange(useSession(), of, code) ? children : null);

export const managesTokens = (session) => session.needs_token && session.admin;

import * as arrow from "apache-arrow";
import * as varve from "varve";
import exercise from "./exercise.cjs";

exercise(varve, arrow, JSON.parse(process.env.SETUP)).then((report) => console.log(JSON.stringify(report)));

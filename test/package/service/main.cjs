const exercise = require("./exercise.cjs");

exercise(require("varve"), require("apache-arrow"), JSON.parse(process.env.SETUP)).then((report) =>
  console.log(JSON.stringify(report)),
);

import { storeContract } from "./support/contract.js";
import { startMinio } from "./support/minio.js";

storeContract("MinIO", startMinio);
